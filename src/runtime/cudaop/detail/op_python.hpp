#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cudaop/detail/op_torch.hpp>

// Symbolic shapes and autograd have no stable C interface. So where torch runs in Python, the
// library registers its ops through this script, in the interpreter that loads it.

#pragma GCC visibility push(hidden)
namespace cudaop::detail {

constexpr const char* registration_script = R"(
import ctypes, sys, types, torch

# Shared by all libraries in the process: what each op looks like, and whose kernel it has.
shared = sys.modules.setdefault("_cudaop_ops_1", types.ModuleType("_cudaop_ops_1")).__dict__
known, differentiable = shared.setdefault("known", {}), shared.setdefault("differentiable", {})
IN, IN_OUT, OUT, INTEGER, REAL, FLAG, LIST = range(7)
WITHDRAW, ADD, DEFINE = range(3)

def refused(kind, cause, fix=""):
    # cudaop.load makes one of its own errors from the mark: "input", "reload" or "incompatible".
    error = RuntimeError(f"{cause}\nfix: {fix}" if fix else cause)
    error.cudaop_refusal = kind, cause, fix
    return error

def operator(name):
    space, short = name.split("::")
    return getattr(getattr(torch.ops, space), short, None)

def bound(name, arguments):
    # torch leaves out trailing arguments that have their default values.
    declared = operator(name).default._schema.arguments
    return [*arguments, *(argument.default_value for argument in declared[len(arguments):])]

def fake_results(name, slots, overloads, *arguments):
    arguments = bound(name, arguments)
    sizes, rest, tensors = {}, None, {}
    for index, ((label, kind, shape), value) in enumerate(zip(slots, arguments)):
        if kind > OUT:
            sizes[label] = value
        elif value is not None:
            tensors[index] = value
    for index, tensor in tensors.items():
        axis, parts = 0, (slots[index][2] or "").split(",")
        for place, part in enumerate(parts):
            if part == "...":
                end = tensor.dim() - (len(parts) - place - 1)
                rest, axis = tensor.shape[axis:end] if rest is None else rest, end
            elif part.isidentifier() and axis < tensor.dim():
                size = sizes.setdefault(part, tensor.shape[axis])
                axis += len(size) if isinstance(size, (list, tuple)) else 1
            else:
                axis += 1
    elements = next((one for one in overloads if all(t.dtype == getattr(torch, one[i]) for i, t in tensors.items())), None)
    if elements is None:
        raise RuntimeError(f"{name}: it has no function for " + ", ".join(f"{slots[i][0]} of {t.dtype}" for i, t in tensors.items()))
    results = []
    for (_, _, shape), element in list(zip(slots, elements))[len(arguments):]:
        parts = [rest if part == "..." else sizes[part] if part in sizes else eval(part.replace("/", "//"), {}, sizes) for part in shape.split(",") if part]
        shape = [size for part in parts for size in (part if isinstance(part, (list, tuple)) else [part])]
        results.append(next(iter(tensors.values())).new_empty(shape, dtype=getattr(torch, element)))
    return results[0] if len(results) == 1 else tuple(results) or None

def check_op(name, form, forms):
    if forms.get(name) == form:
        return
    schema = form[0]
    try:
        torch._C.parse_schema(schema)
    except RuntimeError as error:
        raise refused("input", f"cannot register {name}: torch refuses {schema}: {error}") from None
    if name in forms or operator(name) is not None:
        raise refused("reload", f"{name} is already defined in another form, and torch cannot replace operators", "restart Python, or give the op another name")

def add_op(function, op, name, has_twin, schema, slots, overloads):
    register = lambda what: ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(function)(op, what)
    if name in known:
        if known[name]["op"] != op:
            known[name]["register"](WITHDRAW)
            register(ADD)
            known[name].update(op=op, register=register)
        return
    if register(DEFINE) != 0:
        raise refused("input", f"cannot register {name}: torch refuses {schema}")
    if has_twin:
        def call_twin(*arguments):
            pairs = zip(slots, bound(name, arguments))
            return operator(name + "_twin")(*(torch.tensor(value, dtype=torch.int64, device="cpu") if slot[1] == LIST else value for slot, value in pairs))
        torch.library.define(name, schema[len(name):])
        torch.library.impl(name, "default", call_twin)
    torch.library.register_fake(name, lambda *arguments: fake_results(name, slots, overloads, *arguments))
    known[name] = {"form": (schema, slots, overloads), "op": op, "register": register}

def plan_backward(name, backward, forms):
    """Checks the pair, and returns the function that registers it."""
    refusal = f"cannot register {backward} as the backward of {name}: "
    if name not in forms or backward not in forms:
        raise refused("input", f"{refusal}{backward if name in forms else name} is no op")
    if any(kind == IN_OUT for _, kind, _ in forms[name][1]):
        raise refused("input", f"{refusal}it changes a tensor in place")
    labels = lambda op, results: [label for label, kind, _ in forms[op][1] if (kind == OUT) == results]
    inputs, results, needs, gives = (labels(op, results) for op in (name, backward) for results in (False, True))
    gradients = ["grad_" + label for label in results]
    for label in [label for label in needs if label not in inputs + results + gradients] + [label for label in gives if label[5:] not in inputs]:
        raise refused("input", f"{refusal}what is {label}?", "name its parameters after the op's or grad_<result>, and its results grad_<parameter>")
    as_tuple = lambda values: values if isinstance(values, tuple) else (values,)

    def keep(ctx, inputs_given, output):
        values = dict(zip(inputs + results, [*inputs_given, *as_tuple(output)]))
        ctx.tensor_names = [label for label in needs if isinstance(values.get(label), torch.Tensor)]
        ctx.others = {label: values[label] for label in needs if label in values and label not in ctx.tensor_names}
        ctx.save_for_backward(*(values[label] for label in ctx.tensor_names))
        ctx.mark_non_differentiable(*(values[label] for label in results if "grad_" + label not in needs))

    def differentiate(ctx, *given):
        if torch.is_grad_enabled() and backward not in differentiable:
            raise RuntimeError(f"{name} has no second derivative\nfix: give {backward} a CUDAOP_BACKWARD of its own")
        values = {**ctx.others, **dict(zip(ctx.tensor_names, ctx.saved_tensors))}
        values.update((label, value.contiguous()) for label, value in zip(gradients, given) if label in needs)
        found = dict(zip(gives, as_tuple(operator(backward)(*(values[label] for label in needs)))))
        return tuple(found.get("grad_" + label) if wanted else None for label, wanted in zip(inputs, ctx.needs_input_grad))

    def add():
        if differentiable.get(name) != backward:
            torch.library.register_autograd(name, differentiate, setup_context=lambda ctx, inputs, output: keep(ctx, inputs, output))
            differentiable[name] = backward

    return add

def register_all(ops, backwards, unfinished):
    # torch cannot take a definition back, so everything is checked first.
    forms = {name: entry["form"] for name, entry in known.items()}
    for _, _, name, _, *form in ops:
        check_op(name, tuple(form), forms)
        forms[name] = tuple(form)
    planned = [plan_backward(*pair, forms) for pair in backwards if not unfinished or set(pair) <= set(forms)]
    for op in ops:
        add_op(*op)
    for add in planned:
        add()

ops, backwards = [], []
)";

constexpr const char* torch_too_old = "this op needs torch 2.9 or later";

CUDAOP_DETAIL_COLD void announce_to_torch(Op* op);

struct Backward {
  Backward(const char* op_name, const char* backward_name) : op(op_name), backward(backward_name) {
    append_to(all(), this);
    announce_to_torch(nullptr);
  }

  static Backward*& all() {
    static Backward* first = nullptr;
    return first;
  }

  const char* op;
  const char* backward;
  Backward* next = nullptr;
};

template <typename Function>
Function* python_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

CUDAOP_DETAIL_COLD void add_script_line(Text& script, const Op& op) {
  if (op.problem != nullptr || libtorch.state != Torch::State::usable) {
    add(script, "raise refused('%s', *r'''%s '''.strip().rsplit('\\nfix: ', 1))\n",
        op.problem != nullptr ? "input" : "incompatible",
        op.problem != nullptr ? op.problem : torch_too_old);
    return;
  }
  add(script, "ops.append((%p, %p, '%s', %d, '%s', [", reinterpret_cast<void*>(register_with_torch),
      static_cast<const void*>(&op), op.name, needs_twin(op) ? 1 : 0, op.schema);
  for (int slot = 0; slot < op.values; ++slot) {
    add(script, "('%s', %d, '%s'), ", op.slots[slot].name, static_cast<int>(op.type(slot).kind),
        op.slots[slot].shape != nullptr ? op.slots[slot].shape : "");
  }
  add(script, "], [");
  for (int i = 0; i < op.overload_count; ++i) {
    add(script, "[");
    for (int slot = 0; slot < op.values; ++slot)
      add(script, "'%s', ", element_names[op.overloads[i].slot_types[slot]->element]);
    add(script, "], ");
  }
  add(script, "]))\n");
}

/// Needs the interpreter's lock. Returns 0, or -1 with a Python exception set. While the library is
/// still being opened (`unfinished` is not null), a backward may name an op that is yet to come.
CUDAOP_DETAIL_COLD int run_registration_script(void* unfinished) {
  Text script;
  add(script, "%s", registration_script);
  for (const Op* op = all_ops(); op != nullptr; op = op->next) add_script_line(script, *op);
  for (const Backward* one = Backward::all(); one != nullptr; one = one->next) {
    add(script, "backwards.append(('%s', '%s'))\n", one->op, one->backward);
  }
  add(script, "register_all(ops, backwards, %d)\n", unfinished != nullptr ? 1 : 0);
  constexpr int file_input = 257;
  const auto release = python_function<void(void*)>("Py_DecRef");
  void* names = python_function<void*()>("PyDict_New")();
  python_function<int(void*, const char*, void*)>("PyDict_SetItemString")(
      names, "__builtins__", python_function<void*()>("PyEval_GetBuiltins")());
  void* result = python_function<void*(const char*, int, void*, void*, void*)>("PyRun_StringFlags")(
      script.data, file_input, names, names, nullptr);
  free(script.data);
  release(names);
  release(result);
  return result != nullptr ? 0 : -1;
}

/// Called while the library is being opened, for each op and each backward.
CUDAOP_DETAIL_COLD void announce_to_torch(Op* op) {
  find_torch();
  if (libtorch.state == Torch::State::absent) return;
  const auto is_initialized = python_function<int()>("Py_IsInitialized");
  if (is_initialized == nullptr || is_initialized() == 0 ||
      dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
    if (op == nullptr) return;
    const char* problem = libtorch.state == Torch::State::too_old ? torch_too_old : op->problem;
    if (problem == nullptr && register_with_torch(op, define_and_add_kernel) != 0)
      problem = "torch refuses its schema";
    if (problem != nullptr) fprintf(stderr, "cudaop: error: %s: %s\n", op->name, problem);
    return;
  }
  // The main thread runs a pending call as soon as dlopen returns: outside the loader's lock, and
  // where an exception reaches the caller.
  static bool pending = false;
  if (!pending && syscall(SYS_gettid) == getpid()) {
    pending = python_function<int(int (*)(void*), void*)>("Py_AddPendingCall")(
                  run_registration_script, nullptr) == 0;
  }
  if (pending) return;
  const int state = python_function<int()>("PyGILState_Ensure")();
  if (run_registration_script(&pending) != 0) python_function<void()>("PyErr_Print")();
  python_function<void(int)>("PyGILState_Release")(state);
}

}  // namespace cudaop::detail
#pragma GCC visibility pop

/// For Python, through ctypes.PyDLL: makes this library's kernels the ones that torch calls.
extern "C" __attribute__((visibility("default"), used)) inline int cudaop_register_with_torch() {
  cudaop::detail::find_torch();
  return cudaop::detail::run_registration_script(nullptr);
}
