"""The campaign behind `kernelsweep compare`."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence

NAME = "compare"
_AXIS = "command"


def _literal(text: str, axes: Collection[str] = ()) -> str:
    """Braces that hold no axis stay as they are, as in awk '{print}'."""
    return re.sub(
        r"(?<!\$)\{([A-Za-z_][\w-]*)\}", lambda m: m[0] if m[1] in axes else f"{{{m[0]}}}", text
    )


def campaign_of(
    commands: Sequence[str], axes: Mapping[str, list[str]], settings: Mapping[str, object]
) -> dict[str, object]:
    """Several commands are compared with each other. One alone is compared over its first axis."""
    # The same command twice shows the noise, and needs a name of its own.
    earlier = [commands[:number].count(text) for number, text in enumerate(commands)]
    names = [text + f" #{n + 1}" * bool(n) for text, n in zip(commands, earlier, strict=True)]
    benchmark: dict[str, object] = {"suite": "command"}
    if len(commands) == 1:
        benchmark |= {"run": _literal(commands[0], axes)}
        benchmark |= {"matrix": dict(axes), "compare": next(iter(axes))} if axes else {}
    else:
        cases = (
            f"{_literal(shlex.quote(name))})\n  {_literal(text, axes)}\n  ;;\n"
            for name, text in zip(names, commands, strict=True)
        )
        has_axes = any(f"{{{axis}}}" in text for axis in axes for text in commands)
        run = f"case {{{_AXIS}}} in\n{''.join(cases)}esac\n" if has_axes else f"eval {{{_AXIS}}}"
        benchmark |= {"run": run, "matrix": {_AXIS: names, **axes}, "compare": _AXIS}
    given = {key: value for key, value in settings.items() if value}
    given |= {key: _literal(str(given[key]), axes) for key in given.keys() & {"prepare", "cleanup"}}
    return {"benchmarks": {NAME: benchmark | given}}
