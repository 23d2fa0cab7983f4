"""Services and their comments, from serialised `.proto` files."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from importlib import import_module
from pathlib import Path
from textwrap import dedent
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from rushlight.gateway.errors import SourceError
from rushlight.gateway.sources.base import Skipped

Files = Mapping[str, FileDescriptorProto]
Comments = Mapping[str, str]
"""By the full name of what each one describes."""

WELL_KNOWN: Files = {
    f"google/protobuf/{name}.proto": FileDescriptorProto.FromString(
        import_module(f"google.protobuf.{name}_pb2").DESCRIPTOR.serialized_pb
    )
    for name in "any descriptor duration empty field_mask struct timestamp wrappers".split()
}


def read_file(path: Path, max_bytes: int) -> bytes:
    """Raises `SourceError` if it cannot be read or is over `max_bytes`. It is never cut short."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise SourceError(f"{path} is over {max_bytes:,} bytes (limits.document_bytes)")
    return data


def read_set(path: Path, max_bytes: int) -> Files:
    """The files in what `protoc --descriptor_set_out` wrote. Raises `SourceError`, also if it has none."""
    with suppress(DecodeError):
        if files := FileDescriptorSet.FromString(read_file(path, max_bytes)).file:
            return {file.name: file for file in files}
    raise SourceError(
        f"{path} is not a descriptor set; make one with "
        "protoc --include_imports --include_source_info --descriptor_set_out=FILE"
    )


def services_in(files: Files) -> list[str]:
    """Full names, such as `package.Service`."""
    return [f"{file.package}.{each.name}".lstrip(".") for file in files.values() for each in file.service]


def methods_of(services: Iterable[str], files: Files) -> tuple[list[MethodDescriptor], list[Skipped]]:
    """A file that cannot be built costs only the services that need it."""
    pool, faults = _pool({**WELL_KNOWN, **files})
    homes = {service: name for name, file in files.items() for service in services_in({name: file})}
    methods: list[MethodDescriptor] = []
    skipped = []
    for service in services:
        try:
            methods += pool.FindServiceByName(service).methods
        except KeyError:
            skipped.append(Skipped(service, faults.get(homes.get(service, ""), "it has no descriptor")))
    return methods, skipped


def _pool(files: Files) -> tuple[DescriptorPool, dict[str, str]]:
    try:
        order = list(TopologicalSorter({n: file.dependency for n, file in files.items()}).static_order())
    except CycleError as error:
        raise SourceError(f"its files import each other: {', '.join(error.args[1])}") from None
    pool = DescriptorPool()
    faults = {
        name: f"{name} is missing (protoc needs --include_imports)" for name in order if name not in files
    }
    for name in filter(files.__contains__, order):
        file = FileDescriptorProto()
        file.CopyFrom(files[name])
        # Servers often lack a file that is imported only for its options, and nothing here needs those.
        if absent := [each for each in file.dependency if each in faults]:
            present = [each for each in file.dependency if each not in faults]
            file.dependency[:] = present
            file.public_dependency[:] = [
                present.index(each)
                for position, each in enumerate(files[name].dependency)
                if position in files[name].public_dependency and each in present
            ]
            file.ClearField("weak_dependency")
        try:
            pool.AddSerializedFile(file.SerializeToString())
        except TypeError as error:
            faults[name] = faults[absent[0]] if absent else f"{name} is invalid: {error}"
    return pool, faults


def comments_in(files: Files) -> Comments:
    """Leading comments, or else trailing ones. Empty unless protoc had `--include_source_info`."""
    comments = {}
    for file in files.values():
        texts = {
            tuple(place.path): text
            for place in file.source_code_info.location
            if (text := place.leading_comments or place.trailing_comments)
        }
        for path, name in _declarations(file, (), file.package) if texts else ():
            if path in texts:
                # A comment that opens with `/**` keeps its second star.
                comments[name] = dedent(texts[path].removeprefix("*")).strip()
    return comments


def _declarations(parent: Any, path: tuple[int, ...], scope: str) -> Iterator[tuple[tuple[int, ...], str]]:
    """Each named part of a file, under the path by which `SourceCodeInfo` refers to it."""
    for field, children in parent.ListFields():
        if field.is_repeated and field.message_type and "name" in field.message_type.fields_by_name:
            for position, child in enumerate(children):
                place = (*path, field.number, position), f"{scope}.{child.name}".lstrip(".")
                yield place
                yield from _declarations(child, *place)
