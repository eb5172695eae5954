"""What cudaop.ops() returns: for each op, a function that takes any framework's arrays."""

from __future__ import annotations

import ast
import functools
import keyword
import re
import sys
import threading
from typing import Any, Callable, Sequence

from .._errors import InputError, typed_errors
from .._native import native_module
from .._origin import Origin
from .abi import (
    AUTOCAST,
    BACKWARD,
    CUDA,
    FLAG,
    INTEGER,
    INTEGERS,
    LIST,
    NO_GRADIENT,
    OUT,
    REAL,
    STRING,
)
from .array_face import face_of
from .calling import plain_value
from .derivative import Backward, Derivative
from .table import Op, Parameter, batched_ops, check_names, notes_in, ops_in

_ARRAY_TYPES = [("torch", "Tensor"), ("jax", "Array"), ("cupy", "ndarray"), ("numpy", "ndarray")]
_OWN_TYPES = {INTEGER: int, REAL: float, FLAG: bool, STRING: str}


def _framework(op: Op, name: str, array: Any) -> str:
    for module, attribute in _ARRAY_TYPES:
        if isinstance(array, getattr(sys.modules.get(module), attribute, ())):
            return module
    if hasattr(type(array), "__torch_function__"):  # Such as a proxy of torch.fx.
        return "torch"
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


def _value_for_torch(op: Op, parameter: Parameter, value: Any) -> Any:
    """torch.ops would take bytes for text, None for False, and a tensor for its number, whose
    gradient is then lost. Its own symbolic numbers and proxies pass as they are."""
    if type(value) is _OWN_TYPES.get(parameter.kind):
        return value
    if getattr(value, "requires_grad", None) is True:
        raise TypeError(
            f"{op.name}: {parameter.name} is a number, to which no gradient can pass\n"
            "fix: detach it, or make it a tensor of the op"
        )
    if parameter.kind == INTEGERS and isinstance(value, (list, tuple)):
        return [_value_for_torch(op, parameter._replace(kind=INTEGER), one) for one in value]
    is_torchs = type(value).__module__.startswith("torch") and not isinstance(value, tuple)
    return value if is_torchs else plain_value(op, parameter, value)


def _traced_number(value: Any) -> Any:
    """torch.compile makes arrays of NumPy's scalars."""
    numpy = sys.modules.get("numpy")
    return value.item() if numpy and isinstance(value, numpy.ndarray) else value


def _annotation(parameter: Parameter) -> str:
    """As "Tensor[..., n]" or "int"."""
    shape = f"[{parameter.shape.replace(',', ', ')}]" * bool(parameter.shape)
    return re.sub(r"\(a\d+!\)", "", parameter.type) + shape


def _documentation(op: Op) -> str:
    """The signature, then the element types of each function."""

    def declared(one: Parameter) -> str:
        return f"{one.name}: {_annotation(one)}" + f" = {one.default}" * bool(one.default)

    arguments, results = (", ".join(map(declared, part)) for part in (op.arguments, op.results))
    lines = [f"{op.name}({arguments}) -> {results or None}", ""]
    lines += [f"It changes {op.arguments[slot].name} in place." for slot in op.changed]
    for device, elements in op.functions:
        types = (
            f"{one.name} {own}" for one, own in zip(op.parameters, elements) if one.kind <= OUT
        )
        lines.append(f"On the {'GPU' if device == CUDA else 'CPU'}: {', '.join(types)}")
    return "\n".join(dict.fromkeys(lines))


def _is_jax_tracing() -> bool:
    if "jax" not in sys.modules:
        return False
    from .jax_face import is_tracing

    return is_tracing()


class Function(functools.partial):  # type: ignore[type-arg]
    """An op. A call goes straight to native code, which is quickest. torch.compile cannot follow
    that, but of a partial it traces `func`, which does the same in Python."""

    func: Any = None
    library: Library
    op_name: str

    @property
    def default(self) -> Any:
        """This build's operator in torch."""
        return self.library.torch_operator(self.op_name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """torch.library.opcheck takes only what passes for one of torch's own kinds of op."""
        return sys.modules["torch"].library.CustomOpDef if self.library.has_torch else Function

    def __reduce__(self) -> Any:
        return self.library.origin.reduce(self.op_name)

    def __repr__(self) -> str:
        return f"<op {self.op_name}>"


class Ops:
    """A library's ops, by their names without the namespace, and by their whole names."""

    def __reduce__(self) -> Any:
        return next(iter(vars(self).values())).library.origin.reduce()

    def __repr__(self) -> str:
        return f"<ops: {', '.join(name for name in vars(self) if '::' in name)}>"


class Library:
    """`prepare_for_torch` is called before torch gets the ops."""

    def __init__(
        self, table: int, content_hash: str, origin: Origin, prepare_for_torch: Callable[[], None]
    ) -> None:
        self.table, self.hash, self.origin = table, content_hash, origin
        self.prepare_for_torch = prepare_for_torch
        self.ops = {op.name: op for op in ops_in(table)}
        self.notes = {name: own for name, own in notes_in(table).items() if name in self.ops}
        self.derivatives = {name: self.derivative(name) for name in self.ops}
        self.lock = threading.RLock()
        self.jax_ops: dict[Any, Any] = {}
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
        self.functions.__doc__ = "\n\n".join(map(_documentation, self.ops.values()))

    def derivative(self, name: str) -> Derivative:
        op, own = self.ops[name], self.notes.get(name, {})
        check_names(name, own, self.ops)
        backward = Backward(op, self.ops[own[BACKWARD]], self.table) if BACKWARD in own else None
        return Derivative(op, backward, own.get(NO_GRADIENT))

    def function(self, op: Op, short: str) -> Function:
        """Its text is written here, so that it has the op's own signature."""
        scope = self.scopes[op.name] = {
            "__slow": functools.partial(self.dispatch, op),
            "__number": _traced_number,
            "__is_compiling": bool,
        }
        names = [one.name + "_" * keyword.iskeyword(one.name) for one in op.arguments]
        declared, passed = ", ".join(names), "".join(f"{name}, " for name in names)
        eager = f"({passed}), None"
        traced = "".join(
            f"__number({name}), " if one.kind in (INTEGER, REAL, FLAG) else f"{name}, "
            for one, name in zip(op.arguments, names)
        )
        if op.lacks_device and not {"like", "device"} & set(names):
            declared, eager = passed + "*, like=None", f"({passed}), like"
            traced += "device=None if like is None else like.device"
        text = f"lambda {declared}: __traced({traced}) if __is_compiling() else __slow({eager})"
        in_python = eval(compile(text, f"<{op.name}>", "eval"), scope)
        with_default = [slot for slot, one in enumerate(op.arguments) if one.default]
        if with_default != list(range(len(names) - len(with_default), len(names))):
            raise InputError(f"{op.name}: a parameter without a default follows one with a default")
        defaults = tuple(_default(op, op.arguments[slot]) for slot in with_default)
        in_python.__defaults__ = defaults
        in_python.__name__ = in_python.__qualname__ = short

        quickest: Callable[..., Any] = in_python
        if native := native_module():
            takes_torch = AUTOCAST not in self.notes.get(op.name, {})
            keywords = tuple(map(sys.intern, names))
            quickest = native.bind(
                self.table, op.address, in_python, keywords, defaults, takes_torch
            )
        function = Function(quickest)
        function.func, function.library, function.op_name = in_python, self, op.name
        vars(function).update(
            __name__=short, __qualname__=short, __doc__=_documentation(op), __wrapped__=in_python
        )
        return function

    def use_torch(self) -> None:
        """This build gets namespaces of its own, so that no other build ever takes its place."""
        import torch

        with self.lock, typed_errors():
            if self.has_torch:
                return
            self.prepare_for_torch()
            from . import torch_install, torch_internals, torch_registry, torch_shortcut

            suffix = torch_registry.register_one_build(self.table, self.hash)
            torch_shortcut.attach()
            torch_internals.untraced(Library.dispatch)
            for name, scope in self.scopes.items():
                target = torch_install.operator_named(torch_registry.in_namespace(name, suffix))
                scope["__traced"] = target
                scope["__is_compiling"] = torch.compiler.is_dynamo_compiling
                vars(getattr(self.functions, name)).update(
                    torch_internals.opcheck_attributes(target)
                )
            self.has_torch = True

    def torch_operator(self, name: str) -> Any:
        if not self.has_torch:
            self.use_torch()
        return self.scopes[name]["__traced"]

    def jax_op(self, name: str, result_types: tuple[str, ...] = ()) -> Any:
        from .jax_face import JaxOp

        if (name, result_types) not in self.jax_ops:
            op = self.ops[name].giving(result_types)
            self.jax_ops[name, result_types] = JaxOp(
                op, self.hash, self.derivatives[name], self.jax_op, batched_ops(name, self.notes)
            )
        return self.jax_ops[name, result_types]

    def dispatch(self, op: Op, arguments: Sequence[Any], like: Any) -> Any:
        """For the calls that native code has declined."""
        found = {} if like is None else {_framework(op, "like", like): "like"}
        for one, value in zip(op.arguments, arguments):
            if one.traits & LIST and not isinstance(value, (list, tuple)):
                raise TypeError(f"{op.name}: {one.name} must be a list, not {type(value).__name__}")
            for item in one.items(value):
                found[_framework(op, one.name, item)] = one.name
        if "jax" in found:  # As for JAX's own functions.
            found.pop("numpy", None)
        if len(found) > 1:
            mixed = ", but ".join(f"{name} is of {module}" for module, name in found.items())
            raise TypeError(f"{op.name}: {mixed}")
        framework = next(iter(found), "torch" if "torch" in sys.modules else "numpy")
        # A key that is drawn while JAX traces would be the same in every run.
        draws = op.keys and any(arguments[slot] is None for slot in op.keys)
        if framework == "jax" or (draws and _is_jax_tracing()):
            return self.jax_op(op.name)(arguments, like)
        if framework != "torch":
            return face_of(framework).run(op, arguments, like)
        values = [
            _value_for_torch(op, one, value) if one.kind > OUT else value
            for one, value in zip(op.arguments, arguments)
        ]
        device = {} if like is None else {"device": like.device}
        return self.torch_operator(op.name)(*values, **device)
