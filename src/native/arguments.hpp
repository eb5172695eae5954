#pragma once

#include "faces.hpp"

// Python's values as the table's, and back.

namespace cudaop::native {

/// Objects that must outlive the call, in which other threads run.
class Kept {
 public:
  explicit Kept(Arena& arena) : arena_(arena) {}
  Kept(const Kept&) = delete;
  ~Kept() {
    for (; last_ != nullptr; last_ = last_->before) Py_DECREF(last_->object);
  }

  /// Takes over the reference.
  PyObject* add(PyObject* object) {
    if (object == nullptr) return nullptr;
    auto* link = static_cast<Link*>(arena_.take(sizeof(Link)));
    *link = {object, last_};
    last_ = link;
    return object;
  }

 private:
  struct Link {
    PyObject* object;
    Link* before;
  };
  Arena& arena_;
  Link* last_ = nullptr;
};

inline bool read_integer(PyObject* object, int64_t& value) {
  int overflow = 0;
  if (!PyLong_CheckExact(object)) return false;
  value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0;
}

inline bool read_plain(int32_t kind, PyObject* object, cudaop_argument& value, Kept& kept) {
  if (kind == CUDAOP_KIND_INTEGER) return read_integer(object, value.integer);
  if (kind == CUDAOP_KIND_FLAG) {
    value.integer = object == Py_True ? 1 : 0;
    return object == Py_True || object == Py_False;
  }
  if (kind == CUDAOP_KIND_REAL) {
    if (!PyFloat_CheckExact(object) && !read_integer(object, value.integer)) return false;
    value.real = PyFloat_AsDouble(object);
    return true;
  }
  PyObject* bytes =
      PyUnicode_CheckExact(object) ? kept.add(PyUnicode_AsUTF8String(object)) : nullptr;
  if (bytes != nullptr) value = {PyBytes_AsString(bytes), PyBytes_Size(bytes), 0};
  return bytes != nullptr;
}

/// `read_tensor(object, parameter, tensor)` returns false to decline, as this does.
template <typename ReadTensor>
bool read_arguments(const cudaop_op& op, PyObject* const* arguments, cudaop_argument* values,
                    Arena& arena, Kept& kept, ReadTensor read_tensor) {
  for (int slot = 0; slot < op.argument_count; ++slot) {
    const cudaop_parameter& parameter = op.parameters[slot];
    PyObject* object = arguments[slot];
    cudaop_argument& value = values[slot];
    if (parameter.kind == CUDAOP_KIND_INTEGERS || (parameter.traits & CUDAOP_IS_LIST) != 0) {
      if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object)) return false;
      PyObject* items = kept.add(PySequence_Tuple(object));
      if (items == nullptr) return false;
      const bool integers = parameter.kind == CUDAOP_KIND_INTEGERS;
      const Py_ssize_t count = PyTuple_Size(items);
      void* memory = arena.take(count * (integers ? sizeof(int64_t) : sizeof(Tensor)));
      for (Py_ssize_t i = 0; i < count; ++i) {
        PyObject* item = PyTuple_GetItem(items, i);
        if (integers ? !read_integer(item, static_cast<int64_t*>(memory)[i])
                     : !read_tensor(item, parameter, static_cast<Tensor*>(memory)[i]))
          return false;
      }
      value = {memory, count, 0};
    } else if (parameter.kind > CUDAOP_KIND_OUT) {
      if (!read_plain(parameter.kind, object, value, kept)) return false;
    } else if (object == Py_None) {
      if ((parameter.traits & CUDAOP_IS_OPTIONAL) == 0) return false;
      value = {};
    } else {
      auto* tensor = static_cast<Tensor*>(arena.take(sizeof(Tensor)));
      if (!read_tensor(object, parameter, *tensor)) return false;
      value = {tensor, 1, 0};
    }
  }
  return true;
}

inline PyObject* decline() {
  PyErr_Clear();
  return Py_NotImplemented;
}

/// An exception that the framework has raised comes first.
inline PyObject* raise(const char* error) {
  if (PyErr_Occurred() != nullptr) return nullptr;
  PyObject* text = PyUnicode_DecodeUTF8(error, static_cast<Py_ssize_t>(strlen(error)), "replace");
  if (text != nullptr) PyErr_SetObject(PyExc_RuntimeError, text);
  Py_XDECREF(text);
  return nullptr;
}

/// As a function returns them. `made` is a list of what was allocated, the latest first, with
/// `slot` and `next`; `wrap` gives a new reference to one.
template <typename Made, typename Wrap>
PyObject* results_of(const cudaop_op& op, const Made* made, Wrap wrap) {
  const auto result = [&](int slot) -> PyObject* {
    const bool is_list = (op.parameters[slot].traits & CUDAOP_IS_LIST) != 0;
    PyObject* list = is_list ? PyList_New(0) : nullptr;
    for (const Made* one = made; one != nullptr && (list != nullptr || !is_list); one = one->next) {
      if (one->slot != slot) continue;
      PyObject* array = wrap(*one);
      if (!is_list) return array;
      if (array == nullptr || PyList_Append(list, array) != 0) Py_CLEAR(list);
      Py_XDECREF(array);
    }
    if (list != nullptr) PyList_Reverse(list);
    return list;
  };
  const int count = op.parameter_count - op.argument_count;
  if (count == 0) Py_RETURN_NONE;
  if (count == 1) return result(op.argument_count);
  PyObject* tuple = PyTuple_New(count);
  for (int i = 0; i < count && tuple != nullptr; ++i) {
    PyObject* item = result(op.argument_count + i);
    if (item == nullptr || PyTuple_SetItem(tuple, i, item) != 0) Py_CLEAR(tuple);
  }
  return tuple;
}

}  // namespace cudaop::native
