"""Put a cell's values into the user's commands, each as one word that the shell cannot run."""

import re
import shlex
from collections.abc import Collection, Mapping

from kernelsweep.wording import nearest

# ${name} is the shell's own, and {{name}} stands for {name}.
_PLACEHOLDER = r"\{\{(?P<escaped>[A-Za-z_][\w-]*)\}\}|(?<!\$)\{(?P<axis>[A-Za-z_][\w-]*)\}"
_SHELL_TOKEN = re.compile(rf"{_PLACEHOLDER}|\\[^{{]|\$\(|['\"()]|(?<!\S)#", re.DOTALL)
_PLAIN = re.compile(r"[\w@%+=:,./-]+", re.ASCII)


def axes_in(template: str) -> set[str]:
    return {match["axis"] for match in re.finditer(_PLACEHOLDER, template) if match["axis"]}


def check_axes(template: str, axes: Collection[str]) -> None:
    for name in sorted(axes_in(template) - set(axes)):
        advice = nearest(name, axes) if axes else "The matrix has none."
        raise ValueError(
            f"{{{name}}} is not an axis. {advice} Write {{{{{name}}}}} for the text itself."
        )


def fill_text(template: str, values: Mapping[str, str]) -> str:
    return re.sub(
        _PLACEHOLDER, lambda m: values[m["axis"]] if m["axis"] else f"{{{m['escaped']}}}", template
    )


def fill_script(template: str, values: Mapping[str, str]) -> str:
    """A value that is not plain goes through a variable, whose content a shell never parses.

    Tracking the quotes around it thus decides only whether it stays one word.
    """
    variables: dict[str, str] = {}
    inside = ["("]
    comment_end = 0

    def replaced(token: re.Match[str]) -> str:
        nonlocal comment_end
        text, quote = token[0], inside[-1]
        if token["escaped"]:
            return text[1:-1]
        if token["axis"]:
            value = values[token["axis"]]
            if _PLAIN.fullmatch(value):
                return value
            name = variables.setdefault(value, f"kernelsweep_{len(variables)}")
            return {"(": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[quote] % name
        if token.start() < comment_end:
            pass
        elif quote == "'":
            if text.endswith("'"):  # a backslash escapes nothing here
                inside.pop()
        elif text == "#" and quote == "(":
            comment_end = f"{template}\n".index("\n", token.start())
        elif text == "$(" or (quote == "(" and text in "('\""):
            inside.append(text[-1])
        elif text == {"(": ")", '"': '"'}[quote] and len(inside) > 1:
            inside.pop()
        return text

    script = _SHELL_TOKEN.sub(replaced, template)
    return "".join(f"{name}={shlex.quote(value)}; " for value, name in variables.items()) + script
