"""Choosing among several builds of a kernel or an op, on a call's own inputs."""

from __future__ import annotations

import ctypes
import itertools
import math
import os
import sys
import threading
import warnings
import weakref
from typing import Any, Callable, Iterable, Mapping, Sequence

from ._call_kinds import key_of, kind_of_call, shapes_of_call
from ._candidates import Candidates, build_all
from ._comparing import difference
from ._driver import driver
from ._errors import InputError
from ._kernel_arguments import is_jax, is_torch
from ._ops.after_import import when_imported
from ._timer import place_of
from ._tool import Word
from ._trial_inputs import is_array, leaves
from ._trials import Trials
from ._tuning_file import add_choices, read_choices

# By their names, since torch.compile hands only plain values to `_operator_of`.
_tuners: weakref.WeakValueDictionary[str, Tuned] = weakref.WeakValueDictionary()
_numbers = itertools.count()
# The `build` and the choices of each tuner that compiled code may hold.
_traced: set[str] = set()


def _operator_of(tuner: str) -> tuple[str, ...]:
    """The namespace and the name of its operator in torch, or nothing."""
    return _tuners[tuner]._operator()


def _meet_torch() -> None:
    from ._ops.torch_internals import mark_as_constant

    mark_as_constant(_operator_of)


when_imported("torch", _meet_torch)


def _has_no_memory(value: Any) -> bool:
    if not is_torch(value):
        return False
    from ._ops.torch_internals import is_stand_in

    return is_stand_in(value)


class Tuned:
    """What `autotune` returns. Call it as what `build` returns, and print it for a table of timings.

    choices: The winner for each kind of call so far.
    timings: For each kind that was timed here, each choice with its seconds or why it was refused.
    """

    def __init__(
        self,
        build: Callable[..., Any],
        choices: list[dict[str, Any]],
        file: Word | None,
        reference: Callable[..., Any] | None = None,
        tolerance: float | None = None,
    ) -> None:
        self._build, self._choices = build, choices
        self._file = os.path.abspath(file) if file else None
        self._reference, self._tolerance = reference, tolerance
        self._lock = threading.RLock()
        self._built: Candidates | None = None
        self._in_torch: tuple[str, ...] | None = None
        # The function for each call that has been settled, by its keys.
        self._settled: dict[Any, Any] = {}
        # The places of the choices for each kind of call, the fastest first.
        self._rankings: dict[str, list[int]] = {}
        # The place of the choice that was found right, by the GPU and a call's shapes.
        self._checked: dict[str, int] = {}
        self._ever_refused: set[int] = set()
        self.choices: dict[str, dict[str, Any]] = {}
        self.timings: dict[str, list[tuple[dict[str, Any], float | str]]] = {}

        self._name = str(next(_numbers))
        _tuners[self._name] = self
        # torch.compile would keep a graph for each edit, and stop compiling a function that has eight.
        self._purpose = repr((getattr(build, "__qualname__", ""), choices))
        if self._purpose in _traced:
            _traced.clear()
            sys.modules["torch"].compiler.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        return Tuned, (self._build, self._choices, self._file, self._reference, self._tolerance)

    def __repr__(self) -> str:
        lines = []
        for label, winner in self.choices.items():
            lines.append(label)
            for choice, time in self.timings.get(label, [(winner, "from the file")]):
                text = ", ".join(f"{name}={value}" for name, value in choice.items())
                shown = time if isinstance(time, str) else f"{time * 1e6:.1f} us"
                lines.append(f"  {'*' if choice is winner else ' '} {text:<32} {shown}")
        return "\n".join(lines) or f"<{len(self._choices)} choices, not yet tuned>"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and torch.compiler.is_dynamo_compiling():
            if names := _operator_of(self._name):
                return getattr(getattr(torch.ops, names[0]), names[1])(*arguments, **keywords)
            return torch.compiler.disable(self._call)(*arguments, **keywords)
        return self._call(*arguments, **keywords)

    def _call(self, *arguments: Any, **keywords: Any) -> Any:
        key = (*map(key_of, arguments), *keywords, *map(key_of, keywords.values()))
        try:
            function = self._settled[key]
        except (KeyError, TypeError):  # Symbolic sizes have no hash.
            with self._lock:
                function = self._function_for(key, (arguments, keywords))
        return function(*arguments, **keywords)

    def _candidates(self) -> Candidates:
        built = self._built or build_all(
            self._build, self._choices, self._reference, repr(self._tolerance)
        )
        if not built.functions:
            raise self._none_works(built.failures)
        self._built = built
        return built

    def _operator(self) -> tuple[str, ...]:
        from ._ops.torch_tuned import operator_for

        with self._lock:
            if self._in_torch is None:
                built = self._candidates()
                name = operator_for(built.functions.values(), built.version, self._call)
                self._in_torch = tuple(filter(None, name.split("::")))
            _traced.add(self._purpose)
            return self._in_torch

    def _none_works(self, failures: Mapping[int, str]) -> InputError:
        lines = (f"\n  {self._choices[place]}: {why}" for place, why in sorted(failures.items()))
        return InputError("no choice works:" + "".join(lines))

    def _stored(self, label: str) -> int | None:
        """The place of the choice that the file has for it."""
        built = self._candidates()
        stored = read_choices(self._file).get(f"{built.version} {label}") if self._file else None
        return next((at for at in built.functions if repr(self._choices[at]) == stored), None)

    def _function_for(self, key: Any, call: tuple[Any, Any]) -> Any:
        functions, values = self._candidates().functions, [*leaves(call)]
        first = functions[min(functions, key=lambda place: place in self._ever_refused)]
        if any(map(_has_no_memory, values)):
            from ._ops.torch_install import operator_named

            return operator_named("::".join(names)) if (names := self._operator()) else first

        cuda, gpu = driver(""), ctypes.create_string_buffer(256)
        device, stream = place_of([*filter(is_array, values)])
        cuda.call("cuDeviceGetName", gpu, len(gpu), device)
        kind = f"{gpu.value.decode()}: {kind_of_call(values)}"
        shapes = f"{gpu.value.decode()}: exactly {shapes_of_call(values)}"
        place = self._checked.get(shapes, None)
        place = self._stored(shapes) if place is None else place
        if place is None:
            if any(map(is_jax, values)) or cuda.is_capturing(stream):
                return first
            trials = Trials(
                call, [*functions.values(), *filter(None, [self._reference])], device, stream
            )
            place = self._choose(kind, shapes, trials)
        self._checked[shapes] = place
        self.choices.setdefault(kind, self._choices[place])
        return self._settled.setdefault(key, functions[place])

    def _choose(self, kind: str, shapes: str, trials: Trials) -> int:
        """The place of the fastest choice that is right for this call."""
        built = self._candidates()
        refused = dict(built.failures)
        is_right = self._judge(trials, refused)
        if kind not in self._rankings and (stored := self._stored(kind)) is not None:
            self._rankings[kind] = [stored]
        for place in dict.fromkeys(
            [*self._rankings[kind], *built.functions] if kind in self._rankings else []
        ):
            if is_right(place):
                return place

        times = {
            at: trials.seconds(built.functions[at]) for at in [*filter(is_right, built.functions)]
        }
        if not times:
            raise self._none_works(refused)
        ranking = self._rankings[kind] = sorted(times, key=times.__getitem__)
        self.timings[kind] = [(self._choices[at], times[at]) for at in ranking]
        self.timings[kind] += [
            (self._choices[at], why.splitlines()[0]) for at, why in refused.items()
        ]
        if self._file:
            winner = repr(self._choices[ranking[0]])
            add_choices(
                self._file, {f"{built.version} {label}": winner for label in (kind, shapes)}
            )
        return ranking[0]

    def _judge(self, trials: Trials, refused: dict[int, str]) -> Callable[[int], bool]:
        """Gives a function that tells whether a choice is right, and else adds it to `refused`."""
        functions, standard = self._candidates().functions, None
        wanted = trials.outcome(self._reference) if self._reference else None
        for place in [] if self._reference else functions:
            try:
                standard, wanted = place, trials.outcome(functions[place])
                break
            except RuntimeError as error:
                refused[place] = str(error)

        def is_right(place: int) -> bool:
            if place in refused or place == standard:
                return place not in refused
            try:
                got = trials.outcome(functions[place])
            except RuntimeError as error:
                refused[place] = str(error)
                return False
            if self._tolerance != math.inf and (
                why := difference(got, wanted or {}, self._tolerance)
            ):
                other = "the reference" if standard is None else self._choices[standard]
                refused[place] = f"refused, since beside {other} {why}"
                self._ever_refused.add(place)
                warnings.warn(
                    f"the choice {self._choices[place]} is {refused[place]}", stacklevel=1
                )
            return place not in refused

        return is_right


def autotune(
    build: Callable[..., Any],
    choices: Mapping[str, Sequence[Any]],
    *,
    file: Word | None = None,
    reference: Callable[..., Any] | None = None,
    tolerance: float | None = None,
) -> Tuned:
    """Calls `build` with each combination of `choices`, and uses the fastest function that is right.

    file: Keeps the winners for later runs, until the code is edited.
    reference: A function that does the same as the built ones. Without it, the first choice is taken
        to be right.
    tolerance: How far an element may be off, as a share of its own size plus the median size. The
        default follows the narrowest type in the call. With `math.inf` nothing is compared.
    """
    for name, values in choices.items():
        if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
            raise InputError(f"the choices for {name} are no list", f"write [{values!r}]")
    combinations = [dict(zip(choices, one)) for one in itertools.product(*choices.values())]
    if not combinations:
        raise InputError("there is nothing to choose from", "list at least one value for each name")
    if tolerance is not None and not tolerance >= 0:
        raise InputError(f"the tolerance cannot be {tolerance}", "give 0 or more")
    return Tuned(build, combinations, file, reference, tolerance)
