"""What cudaop.ops() returns: for each op, a function that takes any framework's arrays."""

from __future__ import annotations

import ast
import keyword
import sys
import threading
from typing import Any, Callable, Sequence

from .._errors import InputError
from .._native import native_module
from .abi import AUTOCAST, BACKWARD, LIST, NO_GRADIENT, OUT
from .array_face import face_of
from .table import Backward, Op, Parameter, check_names, notes_in, ops_in

_ARRAY_TYPES = [("torch", "Tensor"), ("jax", "Array"), ("cupy", "ndarray"), ("numpy", "ndarray")]


def _framework(op: Op, name: str, array: Any) -> str:
    for module, attribute in _ARRAY_TYPES:
        if isinstance(array, getattr(sys.modules.get(module), attribute, ())):
            return module
    raise TypeError(
        f"{op.name}: {name} must be an array of torch, JAX, CuPy or NumPy, not {type(array).__name__}"
    )


def _default(op: Op, parameter: Parameter) -> Any:
    try:
        is_special = parameter.default.lstrip("-") in ("inf", "nan")
        return float(parameter.default) if is_special else ast.literal_eval(parameter.default)
    except (SyntaxError, ValueError):
        raise InputError(
            f"{op.name}: {parameter.name} cannot default to {parameter.default}",
            "write it as in Python",
        ) from None


class Ops:
    """A library's ops, by their names without the namespace, and by their whole names."""

    def __repr__(self) -> str:
        return f"<ops: {', '.join(name for name in vars(self) if '::' in name)}>"


class Library:
    def __init__(self, table: int, content_hash: str) -> None:
        self.table, self.hash = table, content_hash
        self.ops = {op.name: op for op in ops_in(table)}
        self.notes = {name: own for name, own in notes_in(table).items() if name in self.ops}
        self.backwards = {}
        for name, own in self.notes.items():
            check_names(name, own, self.ops)
            if BACKWARD in own:
                self.backwards[name] = Backward(self.ops[name], self.ops[own[BACKWARD]], table)
        self.lock = threading.Lock()
        self.jax_ops: dict[str, Any] = {}
        self.has_torch = False
        # The globals of each function.
        self.scopes: dict[str, dict[str, Any]] = {}
        self.functions = Ops()
        short_names = [name.split("::")[1] for name in self.ops]
        for op, short in zip(self.ops.values(), short_names):
            function = self.function(op, short)
            setattr(self.functions, op.name, function)
            if short_names.count(short) == 1:
                setattr(self.functions, short, function)

    def function(self, op: Op, short: str) -> Callable[..., Any]:
        """Its text is written here, since Python's own handling of keywords is the quickest."""

        def slow(*arguments: Any, like: Any = None) -> Any:
            return self.dispatch(op, arguments, like)

        native = native_module()
        takes_torch = AUTOCAST not in self.notes.get(op.name, {})
        fast = native.bind(self.table, op.address, slow, takes_torch) if native else slow
        scope = self.scopes[op.name] = {"__fast": fast, "__slow": slow, "__is_compiling": bool}
        names = [one.name + "_" * keyword.iskeyword(one.name) for one in op.arguments]
        declared, passed = ", ".join(names), "".join(f"{name}, " for name in names)
        if op.lacks_device and not {"like", "device"} & set(names):
            declared = passed + "*, like=None"
            traced, eager = (
                f"{passed}None if like is None else like.device",
                f"__slow({passed}like=like)",
            )
        else:
            traced, eager = passed, f"__fast({passed})"
        text = f"lambda {declared}: __traced({traced}) if __is_compiling() else {eager}"
        function = eval(compile(text, f"<{op.name}>", "eval"), scope)
        with_default = [slot for slot, one in enumerate(op.arguments) if one.default]
        if with_default != list(range(len(names) - len(with_default), len(names))):
            raise InputError(f"{op.name}: a parameter without a default follows one with a default")
        function.__defaults__ = tuple(_default(op, op.arguments[slot]) for slot in with_default)
        function.__name__ = function.__qualname__ = short
        function.__doc__ = "\n".join(
            f"{one.name}: {one.type}" + f" of the shape [{one.shape}]" * bool(one.shape)
            for one in op.parameters
        )
        return function  # type: ignore[no-any-return]

    def use_torch(self) -> None:
        """This build gets namespaces of its own, so that no other build ever takes its place."""
        import torch

        from . import torch_registry, torch_shortcut

        with self.lock:
            if not self.has_torch:
                suffix = f"_{self.hash[:12]}"
                torch_registry.register(self.table, self.hash, suffix, is_one_build=True)
                torch_shortcut.attach()
                for name, scope in self.scopes.items():
                    own = torch_registry.in_namespace(name, suffix)
                    scope["__traced"] = torch_registry.operator_named(own)
                    scope["__is_compiling"] = torch.compiler.is_dynamo_compiling
                self.has_torch = True

    def jax_op(self, name: str) -> Any:
        from .jax_face import JaxOp

        def backward() -> tuple[Backward, JaxOp] | None:
            own = self.backwards.get(name)
            return (own, self.jax_op(own.op.name)) if own else None

        if name not in self.jax_ops:
            is_meant = NO_GRADIENT in self.notes.get(name, {})
            self.jax_ops[name] = JaxOp(self.ops[name], self.hash, is_meant, backward)
        return self.jax_ops[name]

    def dispatch(self, op: Op, arguments: Sequence[Any], like: Any) -> Any:
        found = {} if like is None else {_framework(op, "like", like): "like"}
        for one, value in zip(op.arguments, arguments):
            if one.traits & LIST and not isinstance(value, (list, tuple)):
                raise TypeError(f"{op.name}: {one.name} must be a list, not {type(value).__name__}")
            if one.kind < OUT:
                found.update(
                    (_framework(op, one.name, item), one.name) for item in one.items(value)
                )
        if "jax" in found:  # As for JAX's own functions.
            found.pop("numpy", None)
        if len(found) > 1:
            mixed = ", but ".join(f"{name} is of {module}" for module, name in found.items())
            raise TypeError(f"{op.name}: {mixed}")
        framework = next(iter(found), "torch" if "torch" in sys.modules else "numpy")
        if framework == "jax":
            return self.jax_op(op.name)(arguments, like)
        if framework != "torch":
            return face_of(framework).run(op, arguments, like)
        if not self.has_torch:
            self.use_torch()
        device = [] if like is None else [like.device]
        return self.scopes[op.name]["__traced"](*arguments, *device)
