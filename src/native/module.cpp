#include "arguments.hpp"

namespace cudaop::native {
namespace {

/// METH_FASTCALL, which has not changed since Python 3.7, and is in the limited API from 3.10.
constexpr int fast_call = 0x80;

PyObject* fall_back(const Bound& bound, PyObject* const* arguments, Py_ssize_t count) {
  PyObject* tuple = PyTuple_New(count);
  if (tuple == nullptr) return nullptr;
  for (Py_ssize_t i = 0; i < count; ++i) {
    Py_INCREF(arguments[i]);
    PyTuple_SetItem(tuple, i, arguments[i]);
  }
  PyObject* result = PyObject_Call(bound.fallback, tuple, nullptr);
  Py_DECREF(tuple);
  return result;
}

/// The type of the first array, or null.
PyTypeObject* array_type(const cudaop_op& op, PyObject* const* arguments) {
  for (int slot = 0; slot < op.argument_count; ++slot) {
    PyObject* value = arguments[slot];
    if (op.parameters[slot].kind > CUDAOP_KIND_OUT || value == Py_None) continue;
    if ((op.parameters[slot].traits & CUDAOP_IS_LIST) == 0) return Py_TYPE(value);
    if (PyList_CheckExact(value) && PyList_Size(value) > 0)
      return Py_TYPE(PyList_GetItem(value, 0));
    if (PyTuple_CheckExact(value) && PyTuple_Size(value) > 0)
      return Py_TYPE(PyTuple_GetItem(value, 0));
  }
  return nullptr;
}

PyObject* try_function(const Bound& bound, PyObject* const* arguments, Py_ssize_t count) {
  PyTypeObject* type =
      count == bound.op->argument_count ? array_type(*bound.op, arguments) : nullptr;
  if (!is_torch_type(type)) return call_with_arrays(bound, arguments, type);
  return bound.takes_torch ? call_with_torch(bound, arguments) : Py_NotImplemented;
}

/// The dispatcher passes its keys first, and leaves out trailing defaults.
PyObject* try_kernel(const Bound& bound, PyObject* const* arguments, Py_ssize_t count) {
  if (PyTuple_Size(bound.defaults) != bound.op->argument_count) return Py_NotImplemented;
  PyObject* all[detail::most_values];
  for (int slot = 0; slot < bound.op->argument_count; ++slot)
    all[slot] = slot + 1 < count ? arguments[slot + 1] : PyTuple_GetItem(bound.defaults, slot);
  return call_with_torch(bound, all);
}

template <PyObject* (*attempt)(const Bound&, PyObject* const*, Py_ssize_t)>
PyObject* call_bound(PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) {
  const auto& bound = *static_cast<const Bound*>(PyCapsule_GetPointer(capsule, nullptr));
  try {
    PyObject* result = attempt(bound, arguments, count);
    return result != Py_NotImplemented ? result : fall_back(bound, arguments, count);
  } catch (...) {
    return raise(detail::current_error(bound.op->name));
  }
}

void free_bound(PyObject* capsule) {
  const auto* bound = static_cast<const Bound*>(PyCapsule_GetPointer(capsule, nullptr));
  Py_DECREF(bound->fallback);
  Py_XDECREF(bound->defaults);
  delete bound;
}

template <PyObject* (*attempt)(const Bound&, PyObject* const*, Py_ssize_t)>
PyObject* function_of(const Bound& bound) {
  static PyMethodDef method{
      "op", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_bound<attempt>)),
      fast_call, nullptr};
  Py_INCREF(bound.fallback);
  Py_XINCREF(bound.defaults);
  PyObject* capsule = PyCapsule_New(new Bound(bound), nullptr, free_bound);
  PyObject* function = capsule != nullptr ? PyCFunction_NewEx(&method, capsule, nullptr) : nullptr;
  Py_XDECREF(capsule);
  return function;
}

PyObject* bind(PyObject* /*module*/, PyObject* arguments) {
  Bound bound{};
  int takes_torch = 0;
  if (PyArg_ParseTuple(arguments, "O&O&Op", to_pointer<cudaop_table_2>, &bound.table,
                       to_pointer<cudaop_op>, &bound.op, &bound.fallback, &takes_torch) == 0)
    return nullptr;
  bound.takes_torch = takes_torch != 0;
  return function_of<try_function>(bound);
}

PyObject* bind_kernel(PyObject* /*module*/, PyObject* arguments) {
  Bound bound{};
  if (PyArg_ParseTuple(arguments, "O&O&OO!", to_pointer<cudaop_table_2>, &bound.table,
                       to_pointer<cudaop_op>, &bound.op, &bound.fallback, &PyTuple_Type,
                       &bound.defaults) == 0)
    return nullptr;
  return function_of<try_kernel>(bound);
}

PyMethodDef functions[] = {
    {"bind", bind, METH_VARARGS, nullptr},
    {"bind_kernel", bind_kernel, METH_VARARGS, nullptr},
    {"attach_torch", attach_torch, METH_VARARGS, nullptr},
    {"is_ordinary", is_ordinary, METH_O, nullptr},
    {"use_torch", use_torch, METH_O, nullptr},
    {"add_arrays", add_arrays, METH_VARARGS, nullptr},
    {"launch_kernel", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(launch_kernel)),
     fast_call, nullptr},
    {"add_xla_op", add_xla_op, METH_VARARGS, nullptr},
    {"xla_handlers", xla_handlers, METH_NOARGS, nullptr},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, -1, functions};

}  // namespace
}  // namespace cudaop::native

extern "C" __attribute__((visibility("default"))) PyObject* PyInit__native() {
  PyObject* module = PyModule_Create(&cudaop::native::definition);
  // The package and the tool can be installed apart.
  if (module != nullptr) PyModule_AddIntConstant(module, "version", 1);
  return module;
}
