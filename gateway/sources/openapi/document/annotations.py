"""What calling an HTTP operation may do, as far as its method and its name tell."""

import re

from rushlight.catalogue.operation import READ_ONLY, Annotations

_SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "QUERY"}
_IDEMPOTENT = Annotations(idempotent=True)
_CAUTIOUS = Annotations()

_READING = frozenset(
    """get list describe read find search query fetch retrieve show view lookup check count head options
    download browse is has can validate verify preview estimate""".split()
)
_CHANGING = frozenset(
    """delete remove destroy purge erase wipe create add insert modify rename revoke cancel terminate kill
    reboot restart reset enable disable activate deactivate suspend unsuspend subscribe unsubscribe send
    resend submit approve reject attach detach assign unassign associate disassociate register deregister
    unregister authorize unpublish unlock unblock unfollow unlink untag uninstall logout signout shutdown
    regenerate rotate flush""".split()
)
# Each of these is also a noun, so it counts only where a name puts its verb and nothing says "read".
_PERHAPS_CHANGING = frozenset(
    """update set put post patch edit change write save upload import start stop run execute invoke trigger
    apply restore move copy merge publish deploy install upgrade lock block close clear drop transfer pay
    purchase buy refund invite join leave accept confirm archive tag mark toggle increase decrease promote
    allocate replace pause resume abort failover""".split()
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_METHOD_PREFIX = re.compile(r"^(?:GET|HEAD|[Gg]et(?=[_ -][A-Z][a-z]+[A-Z]))[_ -]")
_SCOPE = re.compile(r"[./:]|_(?=[A-Z])")


def annotations(method: str, operation_id: str, path: str) -> Annotations:
    """A safe method is read-only unless its name says otherwise, as `GET /users/delete` does."""
    if method not in _SAFE_METHODS:
        return _IDEMPOTENT if method in ("PUT", "DELETE") else _CAUTIOUS
    action = re.split(r"[/#?=:.]", path.removesuffix(".json").rstrip("/"))[-1]
    if _says_change(operation_id) if operation_id else "{" not in action and _says_change(action):
        return _CAUTIOUS
    # Generated names, such as `getUsersIdDelete`, begin with the method whatever the route does.
    generated = operation_id[:3].lower() == "get" and action.lower() in _CHANGING
    return _CAUTIOUS if generated and operation_id.lower().endswith(action.lower()) else READ_ONLY


def _says_change(name: str) -> bool:
    """The last scope that has a verb decides: `lists.delete` changes, and `DeleteJobs_List` reads."""
    scopes = [[word.lower() for word in _WORD.findall(s)] for s in _SCOPE.split(_METHOD_PREFIX.sub("", name))]
    for words in filter(None, reversed(scopes)):
        verbs = [word for word in words if word in _READING or word in _CHANGING]
        if words[0] in _PERHAPS_CHANGING and not (verbs and verbs[0] in ("get", "describe", "read")):
            return words[-1] != "list" or words[0] in ("update", "set", "edit", "clear", "replace")
        if verbs:
            return verbs[0] in _CHANGING or (words[0] == "list" and words[1:] in (["delete"], ["create"]))
        if words[-1] == "update":
            return True
    return False
