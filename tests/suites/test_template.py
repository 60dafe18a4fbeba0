import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kernelsweep.suites.command.template import check_axes, fill_script


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("show {v} end", "{}\0end\0"),
        ('show "a {v} b"', "a {} b\0"),
        ("show 'a \\' '{v} b'", "a \\\0{} b\0"),
        ("show --flag={v}", "--flag={}\0"),
        ('show "$(printf %s {v}.)"', "{}.\0"),
        ("true # it's {v}\nshow {v}", "{}\0"),
        ("v=1; show ${v} {{v}} {v}", "1\0{{v}}\0{}\0"),
    ],
)
@given(st.text("a '\"\\$`();&|*?~#{}\n-é", max_size=8))
@example("$(echo run)")
@example("")
def test_a_value_stays_one_word(template, expected, value):
    script = 'show() { printf "%s\\0" "$@"; }\n' + fill_script(template, {"v": value})
    assert subprocess.check_output(["bash", "-c", script]).decode() == expected.format(value)


def test_a_misspelt_axis():
    with pytest.raises(ValueError, match="Did you mean 'size'"):
        check_axes("./prog {szie}", ["size", "opt"])
