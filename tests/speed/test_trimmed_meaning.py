"""Tries to make trimming change what a program means. g++ on the whole text shows what is right.

Each case is a header that stands in for torch's, statements that print, and perhaps
declarations of the user's. In most, a wrong cut would give no error but another number.
"""

import pytest

CASES = {
    "a better overload": (
        "namespace t { inline int f(double) { return 1; } inline int f(int) { return 2; } }",
        "say(t::f(0));",
    ),
    "a name that hides another": (
        "namespace at { inline int zeros() { return 1; } }"
        "namespace t { using namespace at; inline int zeros() { return 2; } }",
        "say(t::zeros()); say(at::zeros());",
    ),
    "a function beside its argument's type": (
        "namespace t { struct S {}; inline int f(S) { return 2; } } "
        "template <class T> int f(T) { return 1; }",
        "say(f(t::S()));",
    ),
    "a swap that only the standard library calls": (
        "namespace t { struct S { int v; }; inline void swap(S& a, S&) { a.v = 7; } }",
        "t::S s[2] = {{1}, {2}}; std::iter_swap(s, s + 1); say(s[0].v);",
    ),
    "a specialization reached through an alias": (
        "namespace t { struct S {}; using A = S; template <class T> struct N { enum { v = 1 }; };"
        "template <> struct N<A> { enum { v = 2 }; }; inline S make() { return {}; } }",
        "say(t::N<decltype(t::make())>::v);",
    ),
    "a specialization in the standard's namespace": (
        "namespace t { struct H { int v; }; } template <> struct std::numeric_limits<t::H> {"
        "static constexpr int digits = 11; };",
        "say(std::numeric_limits<t::H>::digits);",
    ),
    "a specialized member": (
        "template <class T> struct S { int f() { return 1; } };"
        "template <> inline int S<int>::f() { return 2; }",
        "say(S<int>().f());",
    ),
    "an operator reached by a conversion": (
        "namespace t { struct A {}; struct V { V(A) {} }; inline int operator+(V, V) { return 2; } }"
        "template <class T> auto adds(T x, int) -> decltype(x + x) { return x + x; }"
        "template <class T> int adds(T, long) { return 1; }",
        "say(adds(t::A(), 0));",
    ),
    "an operator reached by an inherited constructor": (
        "namespace t { struct A {}; struct B { B(A) {} }; struct V : B { using B::B; };"
        "inline int operator-(const V&) { return 2; } }",
        "say([](auto x) { if constexpr (requires { -x; }) return -x; else return 1; }(t::A()));",
    ),
    "an operator reached by the user's conversion to anything": (
        "enum class Unnamed {}; inline int operator<<(Unnamed, int) { return 2; }",
        "say(Any() << 1);",
        "struct Any { template <class T> operator T() const { return T(); } };"
        "enum class Mine {}; int operator<<(Mine, long) { return 1; }",
    ),
    "a member that a trait looks for": (
        "struct S { void mark() {} }; template <class T> constexpr bool marked = requires(T t) { t.mark(); };",
        "say(marked<S>);",
    ),
    "an overrider that does not say so": (
        "struct B { virtual int f() { return 1; } int g() { return f(); } };"
        "struct D : B { int f() { return 2; } };",
        "D d; say(d.g());",
    ),
    "an overrider of the standard library's": (
        'struct E : std::exception { const char* what() const noexcept { return "e"; } };',
        "E e; std::exception& base = e; say(base.what()[0]);",
    ),
    "a virtual function that nothing calls": (
        "struct S { virtual void idle() {} int v; };",
        "say(sizeof(S));",
    ),
    "a variable that registers something": (
        "inline int count = 0; struct R { R(int n) { count += n; } }; const int two = 2;"
        "static R a(1); static R b(two); namespace { R c{4}; } inline int d = (count += 8);"
        "inline int add() { return count += 16; } static const int e = add();"
        "__attribute__((constructor)) static void start() { say(32); }",
        "say(count);",
    ),
    "a structured binding of a tuple-like class": (
        "struct P { int a = 1, b = 2; template <int N> int get() const { return 10 + N; } };"
        "template <> struct std::tuple_size<P> { static constexpr int value = 2; };"
        "template <std::size_t N> struct std::tuple_element<N, P> { using type = int; };",
        "auto [x, y] = P(); say(x + y);",
    ),
    "a range with both kinds of begin": (
        "namespace t { struct R { int v[2] = {1, 2}; int* begin() { return v; } int* end() { return v + 1; } };"
        "inline int* begin(R& r) { return r.v; } inline int* end(R& r) { return r.v + 2; } }",
        "for (int x : t::R()) say(x);",
    ),
    "a comparison that the compiler writes": (
        "struct S { double v; auto operator<=>(const S&) const = default; };",
        "say(S{1} < S{2}); say(S{1} != S{1});",
    ),
    "a class's own operator new": (
        "struct S { static void* operator new(std::size_t n) { say(n); return ::operator new(n); } int v; };",
        "static S* kept = new S; say(kept != nullptr);",
    ),
    "a namespace by another name": (
        "inline int f(long) { return 1; } namespace t::u { inline namespace v { inline int f(int) { return 2; } } }",
        "namespace w = t::u; using namespace w; say(f(0));",
    ),
    "a chain of using-declarations": (
        "namespace a { inline int f(int) { return 2; } } namespace b { using a::f; }"
        "namespace c { using b::f; inline int f(long) { return 1; } }",
        "say(c::f(0));",
    ),
    "a member defined outside its namespace": (
        "const int n = 1; namespace t { const int n = 2; struct S { int f(); }; }"
        "inline int t::S::f() { return n; }",
        "say(t::S().f());",
    ),
    "a function with a try block": (
        "const int n = 1; namespace t { const int n = 2; int f(); }"
        "inline int t::f() try { throw 0; } catch (char) { return 0; } catch (...) { return n; }",
        "say(t::f());",
    ),
    "an enumerator that hides a name": (
        "const int red = 1; namespace t { enum Colour { green, red = 5 }; inline int f() { return red; } }",
        "say(t::f());",
    ),
    "the second of two constants": (
        "constexpr int b = 1; namespace t { constexpr int a = 3, b = 2; inline int f() { return b; } }",
        "say(t::f());",
    ),
    "a default argument declared apart": (
        "inline int f(int, int = 2); inline int f(int, int b) { return b; } inline int f(long) { return 1; }",
        "say(f(0));",
    ),
    "a deduction guide": (
        "template <class T> struct S { S(T) {} T v{}; }; S(int) -> S<long>;",
        "say(sizeof(S(1)));",
    ),
    "a class that is complete only later": (
        "struct S; inline S* make() { return nullptr; } struct B {}; struct S : B {};"
        "inline int f(void*) { return 1; } inline int f(B*) { return 2; }",
        "say(f(make()));",
    ),
    "a packed class": (
        "#pragma pack(push, 1)\nstruct Unused {};\nstruct S { char c; int v; };\n#pragma pack(pop)",
        "say(sizeof(S));",
    ),
    "macros, lines and counters": (
        "#define HAS 1\nconstexpr int idle = __COUNTER__;\ninline int line(int n = __builtin_LINE()) { return n; }",
        "\n#if HAS\nsay(__COUNTER__); say(line());\n#endif\n",
    ),
    "a function that is only pointed to": (
        "struct S { int go() { return 3; } }; inline int run(int (S::*f)()) { S s; return (s.*f)(); }",
        "say(run(&S::go));",
    ),
    "brackets in literals": (
        "inline auto idle() { return R\"x(})\")x\"; } inline int f(int) { return '}' + 1'000; }"
        "inline int f(long) { return 0; }",
        "say(f(0));",
    ),
}
START = """
#include <algorithm>
#include <compare>
#include <cstdio>
#include <exception>
#include <limits>
#include <tuple>
inline void say(long n) { std::printf("%ld\\n", n); }
"""
MARK = "cudaop_lost_the_body_of"


def preprocess(box, header, statements, declarations=""):
    box.write("include/torch/all.h", f"inline int never_named() {{ return 0; }}\n{header}\n")
    box.write(
        "op.cpp", f"{START}#include <torch/all.h>\n{declarations}\nint main() {{ {statements} }}\n"
    )
    box.run("g++", "-std=c++20", "-Iinclude", "-E", "op.cpp", "-o", "op.ii")
    return (box / "op.ii").read_text()


def compile_trimmed(box, text, *options, level="-O0"):
    (box / "trimmed.ii").write_text(text)
    assert box.cudaop("trim", "trimmed.ii", "--torch=include", *options).stdout == ""
    assert "never_named" not in (box / "trimmed.ii").read_text()
    return box.run("g++", "-std=c++20", level, "trimmed.ii", "-o", "trimmed", status=None)


@pytest.mark.parametrize("name", CASES)
def test_the_meaning_stays(box, name):
    text = preprocess(box, *CASES[name])
    box.run("g++", "-std=c++20", "op.ii", "-o", "whole")
    result = compile_trimmed(box, text)
    if MARK in result.stderr:
        result = compile_trimmed(box, text, "--all-bodies")
    assert result.returncode == 0, result.stderr
    assert box.run("./trimmed").stdout == box.run("./whole").stdout != ""


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_a_wrong_guess_does_not_assemble(box, level):
    header = """
        struct Only { int v = 4; };
        inline int f(const Only& only) { return only.v; }
        """
    text = preprocess(box, header, "say(f({}));")
    assert f"{MARK} f" in compile_trimmed(box, text, level=level).stderr
    assert compile_trimmed(box, text, "--all-bodies", level=level).returncode == 0
    assert box.run("./trimmed").stdout == "4\n"
