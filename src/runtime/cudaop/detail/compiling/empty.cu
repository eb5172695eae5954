// The input of a compile whose real source is a forced include. See src/plan/invocation.cpp.
