"""Compiled code as a built-in function of Python. Through ctypes, a call costs as much as a small sort."""

_FEWEST_WITHOUT_THE_LOCK = 2048  # items; for fewer, giving up the interpreter's lock would show


def array_function(name: str, callee: str, work_bytes: int) -> str:
    """LLVM IR for name(source, out), which calls callee(source, out, length, scratch space) on their addresses.

    The caller sees to it that both are contiguous numpy arrays of one length. In such an array, the data's
    address follows the object's head, and the shape's is two words on (numpy's PyArrayObject_fields).
    """
    data, shape = object.__basicsize__, object.__basicsize__ + 16
    return f"""
declare void @{callee}(i64, i64, i64, i64)
declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare void @Py_IncRef(ptr)

define ptr @{name}(ptr %self, ptr %arguments, i64 %given) nounwind {{
start:
  %work = alloca [{work_bytes} x i8], align 64
  %second = getelementptr ptr, ptr %arguments, i64 1
  %source = load ptr, ptr %arguments
  %out = load ptr, ptr %second
  %source.field = getelementptr i8, ptr %source, i64 {data}
  %out.field = getelementptr i8, ptr %out, i64 {data}
  %shape.field = getelementptr i8, ptr %out, i64 {shape}
  %from = load i64, ptr %source.field
  %to = load i64, ptr %out.field
  %shape = load ptr, ptr %shape.field
  %length = load i64, ptr %shape
  %scratch = ptrtoint ptr %work to i64
  %is.long = icmp sge i64 %length, {_FEWEST_WITHOUT_THE_LOCK}
  br i1 %is.long, label %unlock, label %run
unlock:
  %saved = call ptr @PyEval_SaveThread()
  br label %run
run:
  %thread = phi ptr [%saved, %unlock], [null, %start]
  call void @{callee}(i64 %from, i64 %to, i64 %length, i64 %scratch)
  br i1 %is.long, label %lock, label %done
lock:
  call void @PyEval_RestoreThread(ptr %thread)
  br label %done
done:
  call void @Py_IncRef(ptr %out)
  ret ptr %out
}}
"""
