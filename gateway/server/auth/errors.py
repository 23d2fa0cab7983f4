"""Why a request has no caller. Each message is fixed text, safe to show and to quote in a header."""


class Refusal(Exception):
    status = 401
    code = "unauthorized"


class InvalidToken(Refusal):
    code = "invalid_token"


class InsufficientScope(Refusal):
    status = 403
    code = "insufficient_scope"


class KeysUnavailable(Refusal):
    status = 503
    code = "temporarily_unavailable"
