"""The structures of <cudaop/op_table_2.h>."""

from __future__ import annotations

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

ANY_DEVICE, CPU, CUDA = range(3)
IN, IN_OUT, OUT, INTEGER, REAL, FLAG, INTEGERS, STRING = range(8)
OPTIONAL, STRIDED, COPIED, LIST, RANDOM, DYNAMIC = (1 << bit for bit in range(6))
BACKWARD, NO_GRADIENT, AUTOCAST, BATCHED = range(4)
VALUE, GRADIENT, CHANGED_VALUE = range(3)
RUN, PLAN, PLAN_SHAPES = range(3)

# The three fields of an element type are only ever compared, so they are one number here.
ElementType = c_uint32


class TensorStruct(Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("dtype", ElementType),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class ParameterStruct(Structure):
    _fields_ = [
        *((name, c_char_p) for name in ("name", "shape", "default", "type")),
        ("kind", c_int32),
        ("traits", c_uint32),
    ]


class FunctionStruct(Structure):
    _fields_ = [("device_type", c_int32), ("elements", POINTER(ElementType))]


class OpStruct(Structure):
    _fields_ = [
        *((name, c_char_p) for name in ("name", "schema", "problem")),
        ("argument_count", c_int32),
        ("parameter_count", c_int32),
        ("parameters", POINTER(ParameterStruct)),
        ("function_count", c_int32),
        ("functions", POINTER(FunctionStruct)),
        ("torch_kernel", c_void_p),
    ]


class NoteStruct(Structure):
    _fields_ = [("op", c_char_p), ("topic", c_int32), ("value", c_char_p), ("next", c_void_p)]


class ArgumentStruct(Structure):
    _fields_ = [("items", c_void_p), ("integer", c_int64), ("real", c_double)]


Enter = CFUNCTYPE(c_int, c_void_p, c_int32, c_int, POINTER(c_void_p))
Allocate = CFUNCTYPE(c_int, c_void_p, c_int32, POINTER(TensorStruct))
Arithmetic = CFUNCTYPE(c_int64, c_void_p, c_char, c_int64, c_int64)


class CallerStruct(Structure):
    _fields_ = [
        ("user", c_void_p),
        ("device", c_int32 * 2),
        ("stream", c_void_p),
        ("enter", Enter),
        ("allocate", Allocate),
        ("only_plan", c_int32),
        ("arithmetic", Arithmetic),
    ]


class NamedTypeStruct(Structure):
    _fields_ = [("name", c_char_p), ("type", ElementType)]


class TableStruct(Structure):
    _fields_ = [
        ("version", c_uint32),
        ("elements", POINTER(NamedTypeStruct)),
        ("op", CFUNCTYPE(c_void_p, c_size_t)),
        ("notes", CFUNCTYPE(c_void_p)),
        ("link", CFUNCTYPE(c_char_p, c_void_p, c_void_p, c_void_p)),
        ("call", CFUNCTYPE(c_char_p, c_void_p, c_void_p, c_size_t, c_void_p)),
    ]
