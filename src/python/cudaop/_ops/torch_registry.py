"""Whose ops torch calls under which names, and replacing them with those of a later build."""

from __future__ import annotations

import contextlib
import enum
import functools
import hashlib
import os
import threading
import types
import warnings
from typing import Any, NamedTuple

import torch

from . import torch_internals as internals
from .abi import BACKWARD, NO_GRADIENT
from .derivative import Backward, Derivative
from .table import Op, check_names, notes_in, ops_in, refusal
from .torch_entry import RELEASE, claims, shared
from .torch_install import define, entries, install, op_of, operator_named, schemas

shared.setdefault("lock", threading.RLock())
# A forked child lacks the thread that may hold it.
os.register_at_fork(after_in_child=lambda: shared.update(lock=threading.RLock()))


class Hold(enum.IntEnum):
    """How firmly a library holds its names."""

    # Nobody has asked for the names. They are taken if they are free, and given up to anybody.
    LOOSE = 0
    # The library was opened without CudaOp, as by torch.ops.load_library().
    OPENED = 1
    # It was loaded by CudaOp, and an edit of the same variant replaces it.
    LOADED = 2
    # The names are those of this build alone.
    ONE_BUILD = 3


class Claim(NamedTuple):
    # The same for the builds before and after an edit, and for no others.
    owner: str
    hold: Hold
    # Differs between any two builds.
    build: str
    path: str = ""


def _form(op: Op, name: str) -> tuple[Any, ...]:
    """What torch cannot change once it is defined."""
    return *(text.replace("*, ", "") for text in schemas(op, name).values()), op.is_dynamic


def _hold_of(entry: Any) -> int:
    claim = getattr(entry, "claim", None)
    # torch.ops.load_library() does nothing for a library that is open already, but note its path.
    if not claim or (claim.path and os.path.realpath(claim.path) in torch.ops.loaded_libraries):
        return max(Hold.OPENED, claim.hold if claim else Hold.LOOSE)
    return int(claim.hold)


def _may_replace(entry: Any, op: Op, claim: Claim) -> bool:
    hold = _hold_of(entry)
    if hold == Hold.LOOSE or claim.hold == Hold.LOOSE:
        return hold == Hold.LOOSE
    return bool(entry.owner == claim.owner or (hold == Hold.OPENED and entry.address == op.address))


def _check(op: Op, name: str, claim: Claim, earlier: Op | None) -> None:
    for schema in schemas(op, name).values():
        try:
            internals.check_schema(schema)
        except (RuntimeError, ValueError) as error:
            cause = f"cannot register {op.name}: torch refuses {schema}: {error}"
            raise refusal("input", cause) from None
    entry = entries.get(name)
    if entry and not _may_replace(entry, op, claim):
        raise refusal(
            "taken",
            f"{name} belongs to {entry.owner}, so {claim.owner} cannot define it",
            "open it with cudaop.ops(), or give the op another name",
        )
    form = _form(earlier, name) if earlier else entry.form if entry else None
    if form != _form(op, name) and (form or any(map(operator_named, schemas(op, name)))):
        raise refusal(
            "taken" if entry and not earlier and entry.owner != claim.owner else "reload",
            f"{name} is already defined in another form, and torch cannot replace operators",
            "restart Python, give the op another name, or call it through cudaop.ops()",
        )
    if entry and entry.address != op.address:
        internals.require_replacing()
    if earlier:
        warnings.warn(f"{claim.owner} defines {op.name} twice; the later one counts", stacklevel=1)


def _digest() -> str:
    """torch.compile's caches on disk know an op by its name, but hold its shapes and its backward,
    and even its results for constant arguments."""
    traced = sorted(entry.traced for entry in list(entries.values()) if not entry.is_one_build)
    return hashlib.sha256(repr((RELEASE, traced)).encode()).hexdigest()[:16]


@functools.lru_cache(maxsize=None)
def _tag_compiled_code() -> None:
    internals.extend_cache_tag("+cudaop:", _digest)


def _refuse_replaced(_gradients: Any) -> None:
    raise RuntimeError("an op has been replaced since this forward pass\nfix: run it again")


def _install(names: set[str], replaced: set[str]) -> None:
    for name in names:
        entry = entries[name]
        # An entry that CudaOp 0.1 has made lacks these.
        later: dict[str, Any] = {
            "claim": None,
            "is_removed": False,
            "kept_in_graphs": [],
            "typed_definitions": {},
        }
        vars(entry).update({**later, **vars(entry)})
        notes = sorted((topic, value) for topic, (value, _) in entry.notes.items())
        # Of an adopted op nothing is known but its table.
        build = (
            entry.claim.build
            if entry.claim
            else repr(op_of(name).parameters + op_of(name).functions)
        )
        entry.traced = repr((name, build, notes, entry.is_removed))
        install(name, _tag_compiled_code)
    # Compiled code holds the old backward, and in its CUDA graphs the old kernels.
    if replaced and internals.may_have_compiled():
        torch.compiler.reset()
        if any(vars(entries[name]).pop("was_traced", False) for name in sorted(replaced)):
            for node in internals.pending_compiled_backwards():
                with contextlib.suppress(RuntimeError):
                    node.register_prehook(_refuse_replaced)


def in_namespace(name: str, suffix: str) -> str:
    return name.replace("::", suffix + "::")


def _checked_notes(
    table: int, ops: dict[str, Op], names: dict[str, str], unfinished: bool
) -> dict[str, dict[int, str]]:
    """The table's notes, in which backwards have their names in torch."""
    notes = {
        name: own
        for name, own in notes_in(table).items()
        if not unfinished or {name, own.get(BACKWARD, name)} <= set(names)
    }
    for name, own in notes.items():
        check_names(name, own, names)
        op, backward = ops.get(name) or op_of(name), None
        if BACKWARD in own:
            backward = Backward(op, ops.get(own[BACKWARD]) or op_of(own[BACKWARD]), table)
            own[BACKWARD] = names[own[BACKWARD]]
        Derivative(op, backward, own.get(NO_GRADIENT))
    return notes


def _notes_of_others(entry: Any) -> dict[int, Any]:
    """What other libraries say of an op stays when its own is replaced."""
    return {topic: note for topic, note in entry.notes.items() if note[1] != entry.table}


def _enter(op: Op, name: str, claim: Claim) -> None:
    if name not in entries:
        entries[name] = types.SimpleNamespace(
            form=_form(op, name),
            definition=define(op, name),
            is_one_build=claim.hold == Hold.ONE_BUILD,
            table=op.table_address,
            notes={},
            kernels=None,
            native=None,
            traced="",
        )
    entry = entries[name]
    entry.notes = _notes_of_others(entry)
    entry.owner, entry.claim, entry.is_removed = claim.owner, claim, False
    entry.table, entry.address = op.table_address, op.address


def _remove_others(claim: Claim, table: int) -> None:
    """Marks the ops of this owner's earlier builds. Those that it still has are entered again."""
    for entry in entries.values():
        is_loose = _hold_of(entry) == Hold.LOOSE
        if entry.owner == claim.owner and entry.table != table and (is_loose or claim.hold):
            entry.is_removed, entry.notes = True, _notes_of_others(entry)


def _state(entry: Any) -> tuple[Any, ...]:
    return entry.address, dict(entry.notes), getattr(entry, "is_removed", False)


def register(table: int, claim: Claim, suffix: str = "", *, unfinished: bool = False) -> None:
    """Makes the table's ops those that torch calls, in their namespaces with `suffix` added."""
    with shared["lock"]:
        # torch cannot take a definition back, so everything is checked first.
        ops: dict[str, Op] = {}
        for op in ops_in(table):
            _check(op, in_namespace(op.name, suffix), claim, ops.get(op.name))
            ops[op.name] = op
        names = {**{one: one for one in entries}, **{one: in_namespace(one, suffix) for one in ops}}
        notes = _checked_notes(table, ops, names, unfinished)

        before = {name: _state(entry) for name, entry in entries.items()}
        if not unfinished:
            _remove_others(claim, table)
        for op in ops.values():
            _enter(op, names[op.name], claim)
        for name, own in notes.items():
            if name in ops or not suffix:
                entries[names[name]].notes.update((topic, (own[topic], table)) for topic in own)

        changed = {name for name, one in entries.items() if before.get(name) != _state(one)}
        for name, entry in entries.items():
            pair = {name, entry.notes.get(BACKWARD, [name])[0]}
            changed |= pair if pair & changed else set()
        _install(changed, changed & set(before))


def register_one_build(table: int, content_hash: str) -> str:
    """In namespaces that no other build ever takes. Returns their suffix."""
    suffix = f"_{content_hash[:12]}"
    register(table, Claim(content_hash, Hold.ONE_BUILD, content_hash), suffix)
    return suffix


def with_stand_in(name: str, mark: str, kernel: Any) -> str:
    """The name of a new operator that is as the one called `name`, but runs `kernel`. It is in
    namespaces of its own, for which `mark` is a hash."""
    op = op_of(name)
    own = in_namespace(op.name, register_one_build(op.table_address, mark))
    with shared["lock"]:
        entries[own].stand_in = kernel
        _install({own}, set())
    return own


def forget_compiled_code_of(table: int) -> None:
    """After an edit. torch.compile would keep a graph for each build, and stop compiling a function
    that has eight."""
    own = [entry for entry in list(entries.values()) if entry.table == table]
    if [entry for entry in own if vars(entry).pop("was_traced", False)]:
        torch.compiler.reset()


def register_if_free(table: int, claim: Claim, *, unfinished: bool = False) -> None:
    """For a loose claim, which gives way to whatever holds the names."""
    try:
        register(table, claim, unfinished=unfinished)
    except RuntimeError as error:
        if getattr(error, "cudaop_refusal", [""])[0] not in ("taken", "reload"):
            raise


def _claim_of_file(path: str) -> Claim:
    """A library cannot tell an edit from a variant, so by itself it replaces no other."""
    status = os.stat(path)
    return Claim(path, Hold.OPENED, f"{path} {status.st_size} {status.st_ctime_ns}", path)


def register_opened(table: int, raw_path: bytes, unfinished: bool) -> None:
    path = os.fsdecode(raw_path)
    given = claims[path] if path in claims else _claim_of_file(path)
    if given:
        claim = Claim(*given)
        how = register_if_free if claim.hold == Hold.LOOSE else register
        how(table, claim, unfinished=unfinished)


def adopt_ops() -> None:
    """Gives this release's kernels to the ops that the frozen copy of CudaOp 0.1 has registered."""
    with shared["lock"]:
        _install({name for name, entry in entries.items() if not hasattr(entry, "claim")}, set())
