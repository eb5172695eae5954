"""All that CudaOp uses of torch beyond its public interface.

A later torch may lack any of it. Then a slower public way serves if there is one. If not, the
feature that needs the name is refused when it is used, and the others go on working.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import importlib.util
import inspect
import operator
import sys
from typing import Any, Callable, TypeVar

import torch

from .table import refusal

_Function = TypeVar("_Function", bound=Callable[..., Any])

DISPATCH = "a call through torch.ops"
GRADIENTS = "autograd"
IN_PLACE = "a gradient through an in-place op"
TRANSFORMS = "torch.func"
COMPILE = "torch.compile"
REPLACING = "loading an op again"


def refused(feature: str, reason: str) -> RuntimeError:
    return refusal(
        "incompatible",
        f"CudaOp cannot offer {feature} on torch {torch.__version__}, {reason}",
        "install a newer CudaOp, or an older torch",
    )


def _optional(path: str) -> Any:
    """What is at that path below torch, or None."""
    try:
        return operator.attrgetter(path)(torch)
    except AttributeError:
        return None


def _needed(path: str, feature: str) -> Any:
    """As `_optional`, but raises. A colon separates a module that has to be imported first."""
    module, _, name = path.rpartition(":")
    try:
        return operator.attrgetter(name)(
            importlib.import_module(f"torch.{module}") if module else torch
        )
    except (AttributeError, ImportError):
        raise refused(feature, f"which lacks torch.{path.replace(':', '.')}") from None


def _function(path: str, feature: str) -> Any:
    """The function at that path, or else one that refuses the feature."""
    return _optional(path) or (lambda *arguments: _needed(path, feature)(*arguments))


def _getter(path: str, feature: str) -> Callable[[Any], Any]:
    """The same for an attribute of a class's instances."""
    getter = operator.attrgetter(path.rpartition(".")[2])
    return getter if _optional(path) else lambda _: _needed(path, feature)


# The dispatcher.

key_bits = _function("_C.DispatchKeySet.raw_repr", DISPATCH)
below_autograd = _function("_C._AutoDispatchBelowADInplaceOrView", DISPATCH)
destroy_library = _function("library.Library._destroy", REPLACING)


def require_replacing() -> None:
    _needed("library.Library._destroy", REPLACING)


def keys_below_autograd(keys: Any) -> tuple[Any, bool]:
    """Those keys, and whether the op's own kernel comes first among them."""
    keys = keys & _needed("_C._after_ADInplaceOrView_keyset", DISPATCH)
    first = _needed("_C.DispatchKeySet.highestPriorityTypeId", DISPATCH)(keys)
    return keys, first.name in ("BackendSelect", "CPU", "CUDA")


def defaults_of(target: Any) -> tuple[Any, ...]:
    """torch leaves out trailing arguments that have their default values."""
    if not hasattr(target, "_schema"):
        raise refused(DISPATCH, "whose operators do not show their schemas")
    return tuple(one.default_value for one in target._schema.arguments if not one.kwarg_only)


def check_schema(schema: str) -> None:
    """Raises what defining the op would raise later."""
    if parse := _optional("_C.parse_schema"):
        parse(schema)


def follow_default_device(*operators: Any) -> bool:
    """Has `torch.set_default_device` and `with torch.device` pass `device=` to these.

    torch keeps a set of such functions. torch.compile makes it anew, by tracing how it is made.
    """
    try:
        module: Any = importlib.import_module("torch.utils._device")
        stock = vars(module).setdefault("cudaop_stock", module._device_constructors)
        ours = vars(module).setdefault("cudaop_operators", [])
        ours += [one for one in operators if one not in ours]
        together = {*stock(), *ours}
    except (ImportError, AttributeError, TypeError):
        return False
    module._device_constructors = lambda: (
        {*stock(), *ours} if torch.compiler.is_dynamo_compiling() else together
    )
    return True


def opcheck_attributes(target: Any) -> dict[str, Any]:
    """What torch reads of an object that it takes for a `torch.library.CustomOpDef`."""
    return {"_opoverload": target, "_qualname": target.name()}


# Autograd and torch.func.

base_of = _getter("Tensor._base", IN_PLACE)
version_of = _getter("Tensor._version", IN_PLACE)
share_storage = _function("_C._is_alias_of", "an in-place op under vmap")
is_transformed = _function("_C._are_functorch_transforms_active", GRADIENTS)
allow_plain_functions = _function(
    "_functorch.utils.enable_single_level_autograd_function", TRANSFORMS
)
forward_mode = _function("autograd.forward_ad._set_fwd_grad_enabled", IN_PLACE)
_forward_ad = vars(torch.autograd.forward_ad)


def may_have_tangents() -> bool:
    return bool(_forward_ad.get("_current_level") != -1)


def autograd_function(name: str, forward: Any, backward: Any) -> Any:
    """The `apply` of an autograd.Function that may be used within a kernel, also under torch.func."""
    path = "autograd.function._SingleLevelFunction"
    if not (base := _optional(path)):
        return _function(path, GRADIENTS)
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    function: Any = type(name, (base,), methods)
    return function.apply


def is_outside_grad(tensor: Any) -> bool:
    """Whether the innermost transform is torch.func.grad, and the tensor is from outside it."""
    transform = _needed("_C._functorch.peek_interpreter_stack", TRANSFORMS)()
    if not transform or transform.key() != _needed("_C._functorch.TransformType.Grad", TRANSFORMS):
        return False
    return bool(_needed("_C._functorch.maybe_get_level", TRANSFORMS)(tensor) != transform.level())


def register_vmap(target: Any, rule: Any, library: Any) -> None:
    """`rule` takes the batch's size, the axes and the arguments. It gives results with the batch first.

    The public way searches all values for nested containers, which doubles the time of a call.
    """
    try:
        own = torch._C._functorch
        innermost, as_vmap = own.peek_interpreter_stack, own.CVmapInterpreterPtr
        unwrap, wrap, vmap_kind = own._unwrap_batched, own._add_batch_dim, own.TransformType.Vmap
        without = torch._C._ExcludeDispatchKeyGuard
        batching = torch._C.DispatchKeySet(torch._C.DispatchKey.FuncTorchBatched)
    except AttributeError:

        def public_rule(info: Any, axes: Any, *arguments: Any) -> Any:
            results = rule(info.batch_size, [*axes], [*arguments])
            return results, None if results is None else 0

        torch.library.register_vmap(target, untraced(public_rule), lib=library)
        return

    def wrapped(value: Any, level: int) -> Any:
        if isinstance(value, (list, tuple)):
            return type(value)(wrapped(item, level) for item in value)
        return None if value is None else wrap(value, 0, level)

    @untraced
    def kernel(*given: Any) -> Any:
        transform = innermost()  # `vmap` only points to it.
        if transform is None or transform.key() != vmap_kind:
            raise RuntimeError(
                f"{target.name()} got a tensor that has left its vmap\n"
                "fix: use it only within the mapped function, and in that function's thread"
            )
        vmap = as_vmap(transform)
        level = vmap.level()
        arguments: list[Any] = [*given]
        axes: list[Any] = [None] * len(given)
        for slot, value in enumerate(given):
            if isinstance(value, torch.Tensor):
                arguments[slot], axes[slot] = unwrap(value, level)
            elif isinstance(value, list) and value and isinstance(value[0], torch.Tensor):
                arguments[slot], own_axes = map(list, zip(*[unwrap(one, level) for one in value]))
                axes[slot] = own_axes if own_axes.count(None) < len(value) else None
        with without(batching):
            if axes.count(None) == len(axes):
                return target(*given)
            results = rule(vmap.batchSize(), axes, arguments)
        return wrapped(results, level)

    library.impl(target, kernel, "FuncTorchBatched")


# torch.compile.


def untraced(function: _Function) -> _Function:
    """torch.compile would take a kernel for the user's code where that runs uncompiled."""
    try:
        frames = torch._C._dynamo.eval_frame
        skip = frames._FrameAction.SKIP
        frames.set_code_exec_strategy(function.__code__, frames._FrameExecStrategy(skip, skip))
    except (AttributeError, TypeError):
        return torch.compiler.disable(function)  # type: ignore[no-any-return]
    return function


def register_fake(target: Any, kernel: Any, library: Any) -> None:
    """torch asks `inspect` for the caller's module. Unless told, that searches all modules, which
    takes a third of a cached load."""
    vars(inspect).get("modulesbyfile", {})[register_fake.__code__.co_filename] = __name__
    torch.library.register_fake(target, kernel, lib=library)


def mark_as_constant(function: Any) -> None:
    """torch.compile then calls it while it traces, and keeps the result. The public way to say so
    imports the compiler, which takes seconds."""
    function._dynamo_marked_constant = True


def is_stand_in(tensor: Any) -> bool:
    """Whether the tensor is traced, transformed or spread out, and so has no plain memory."""
    is_special = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return bool(is_special or tensor.is_meta or torch.func.debug_unwrap(tensor) is not tensor)


def size_hint(size: Any) -> int:
    """A number for a symbolic size, to show in a message."""
    return getattr(getattr(size, "node", None), "hint", None) or 0


def may_be_true(condition: Any) -> bool:
    return bool(_needed("fx.experimental.symbolic_shapes:guard_or_true", COMPILE)(condition))


def specialize_guarded_floats(tensor: Any, count: int) -> None:
    """Makes constants of the float variables in the last `count` guards of a fake tensor's graph.

    Where a float argument is an expression such as `2 * lr`, torch guards on that expression. Its
    caches drop such a guard, and would serve the graph for any other value.
    """
    shapes = getattr(getattr(tensor, "fake_mode", None), "shape_env", None)
    if shapes is None:
        return
    try:
        for guard in shapes.guards[-count:]:
            for symbol in guard.expr.free_symbols:
                if not symbol.is_integer:
                    shapes.evaluate_expr(symbol)
    except AttributeError as error:
        raise refused(f"{COMPILE} for an op that takes a float", f"where {error}") from None


def keep_in_graphs(target: Any) -> None:
    """For an op that neither returns nor changes anything, and would be pruned."""
    feature = f"{COMPILE} for an op without results"
    ordered = _needed("_higher_order_ops.effects:_EffectType.ORDERED", feature)
    _needed("_higher_order_ops.effects:_register_effectful_op", feature)(target, ordered)


def functionalizing_mode() -> Any:
    """The dispatch mode in which torch.compile turns changes in place into new values."""
    path = "_subclasses.functional_tensor:FunctionalTensorMode"
    return _needed(path, f"{COMPILE} for an in-place op")


def node_in_graph(tensor: Any) -> Any:
    """Within that mode: the node that has made the tensor, or None if that is not known."""
    try:
        tracing = importlib.import_module("torch.fx.experimental.proxy_tensor")
        tracer = tracing.get_proxy_mode().tracer
        return tracing.get_proxy_slot(tensor.from_functional(), tracer).proxy.node
    except (ImportError, AttributeError, TypeError, RuntimeError):
        return None


def drop_when_lowering(target: Any) -> None:
    """Has Inductor make no code for the operator, once it has planned around it. If it cannot be
    told so, the operator is called, which only takes time."""
    with contextlib.suppress(KeyError, AttributeError):
        sys.modules["torch._inductor.lowering"].lowerings.setdefault(target, lambda *_: None)


def extend_cache_tag(mark: str, digest: Callable[[], str]) -> None:
    """Makes `torch.compiler.config.cache_key_tag` end in the mark and the digest at that moment.

    An assignment would hold for one thread only, and the user's own would undo it.
    """
    config = importlib.import_module("torch.compiler.config")
    with contextlib.suppress(AttributeError, TypeError):
        stored = functools.partial(type(config).__getattr__, config, "cache_key_tag")
        tag = property(lambda _: stored().split(mark)[0] + mark + digest())
        setattr(type(config), "cache_key_tag", tag)  # noqa: B010
    if not str(getattr(config, "cache_key_tag", "")).endswith(mark + digest()):
        raise refused(COMPILE, "whose caches cannot be told of an edit")


def may_have_compiled() -> bool:
    """If not, there is no need to import the compiler only to reset it."""
    return "torch._dynamo" in sys.modules or not importlib.util.find_spec("torch._dynamo")


def pending_compiled_backwards() -> list[Any]:
    """The autograd nodes of all calls of compiled functions that are still alive."""
    return [one for one in gc.get_objects() if type(one).__name__ == "CompiledFunctionBackward"]


# The shortcut, and bare kernels.

raw_stream = _optional("_C._cuda_getCurrentRawStream") or (
    lambda device: torch.cuda.current_stream(device).cuda_stream
)

# In the order in which torch_face.cpp takes them.
SHORTCUT_SYMBOLS = (
    "_ZN3c104impl26raw_local_dispatch_key_setE",
    "_ZNK3c1010TensorImpl13requires_gradEv",
    "_ZNK3c1010TensorImpl8_fw_gradEmRKN2at10TensorBaseE",
    "_ZN5torch8autograd4impl12bump_versionERKN2at6TensorE",
    "_Z16THPVariable_WrapRKN2at10TensorBaseE",
)


def shortcut_layout(plain: Any) -> tuple[int, int, int, int]:
    """For torch_face.cpp: where a Python tensor points to its TensorImpl, and where that has its
    dispatch keys; the keys that need nothing of the dispatcher; and the key of version counters.

    Raises anything if torch is not as expected.
    """
    import ctypes

    def offset(address: int, size: int, value: int) -> int:
        return list((ctypes.c_uint64 * (size // 8)).from_address(address)).index(value) * 8

    def bits(*names: str) -> int:
        keys = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
        for name in names:
            keys = keys.add(getattr(torch._C.DispatchKey, name))
        return int(key_bits(keys))

    return (
        offset(id(plain), torch._C.TensorBase.__basicsize__, plain._cdata),
        offset(plain._cdata, 192, key_bits(torch._C._dispatch_keys(plain))),
        bits("CUDA", "AutogradCPU", "AutocastCPU", "AutocastCUDA", "ADInplaceOrView"),
        bits("ADInplaceOrView") ^ bits(),
    )


def functionalizing_thread() -> Any:
    """Within it, this thread has a dispatch key that the shortcut must notice."""
    return torch._C._IncludeDispatchKeyGuard(torch._C.DispatchKey.Functionalize)
