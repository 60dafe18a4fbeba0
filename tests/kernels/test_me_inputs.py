"""What a user hands to kernelsweep.matrix_element: parameters, cards, events and spellings."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelsweep
from kernelsweep.kernels.me.physics.process import parse_process

pytestmark = pytest.mark.usefixtures("own_cache")
# From MadGraph5_aMC@NLO 3.5.7 (`output standalone`, model sm), with the values of CARD.
CHANGED = json.loads(Path(__file__).with_name("changed_card.json").read_text())
CARD = """\
# A card with nothing at its default
Block mass
    5 4.18 # MB
    6 1.725000e+02 # MT
   15 1.777 # MTA
   23 9.11876D+01 # MZ
Block sminputs
    1 127.9 # aEWM1
    2 1.1663787e-05 # Gf
    3 0.125 # aS
DECAY 6 1.33 # WT
    1.0 2 5 24
DECAY 23 2.4952 # WZ
"""
ARGUMENTS = {
    "b_mass": 4.18, "top_mass": 172.5, "z_mass": 91.1876, "alpha_ew": 1 / 127.9, "alpha_s": 0.125,
    "fermi_constant": 1.1663787e-5, "top_width": 1.33, "z_width": 2.4952,
}  # fmt: skip
GOOD = [(500, 0, 0, 500), (500, 0, 0, -500), (500, 300, 0, 400), (500, -300, 0, -400)]


def changed(process):
    return ([point[field] for point in CHANGED[process]] for field in ("momenta", "me2"))


@pytest.mark.parametrize("process", CHANGED)
def test_a_massive_b_and_a_changed_card_match_madgraph(tmp_path, process):
    momenta, expected = changed(process)
    (card := tmp_path / "param_card.dat").write_text(CARD)
    for given_as in (ARGUMENTS, {"param_card": card}):
        found = kernelsweep.matrix_element(process, momenta, **given_as)
        np.testing.assert_allclose(found, expected, 1e-10)


def test_a_massive_b_on_the_gpu(gpu):
    momenta, expected = map(np.array, changed("g b > e+ e- b"))
    momenta[1, 2, 1] += 1
    found = kernelsweep.matrix_element("g b > e+ e- b", momenta[:1], "cuda", **ARGUMENTS)
    np.testing.assert_allclose(found, expected[:1], 1e-10)
    with pytest.raises(ValueError, match="event 1: particle 2"):
        kernelsweep.matrix_element("g b > e+ e- b", momenta, "cuda", **ARGUMENTS)


def test_a_card_as_people_save_it_and_an_argument_before_it(tmp_path):
    momenta, expected = changed("g g > b b~")
    text = CARD.upper().replace("0.125", "0.1").replace("    ", "\t").replace("\n", "\r\n\r\n")
    (card := tmp_path / "card").write_bytes(text.encode("utf-8-sig"))
    found = kernelsweep.matrix_element("g g > b b~", momenta, alpha_s=0.125, param_card=card)
    np.testing.assert_allclose(found, expected, 1e-10)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4.18", "4,18", "line 3"),
        ("DECAY 23 2.4952", "", "no entry 23 under DECAY"),
        ("Block sminputs", "Block smeft", "not a card of the model sm"),
        ("15 1.777", "2 0.3", "gives u a mass"),
        ("1.725000e+02", "-1", "top_mass"),
    ],
)
def test_a_card_that_cannot_be_followed(tmp_path, old, new, message):
    (card := tmp_path / "card").write_text(CARD.replace(old, new))
    with pytest.raises(ValueError, match=message):
        kernelsweep.matrix_element("g g > u u~", [GOOD], param_card=card)


def test_the_b_has_madgraphs_mass_if_its_momentum_does():
    size = np.sqrt(250**2 - 4.7**2)
    x, z = size * np.sin(0.02), size * np.cos(0.02)
    event = [(250, 0, 0, 250), (250, 0, 0, -250), (250, x, 0, z), (250, -x, 0, -z)]
    assert kernelsweep.matrix_element("g g > b b~", [event]) == pytest.approx(1944.87, abs=0.01)
    massless = [kernelsweep.matrix_element(f"g g > {q} {q}~", [GOOD]) for q in "bu"]
    assert massless[0] == pytest.approx(massless[1])
    with pytest.raises(ValueError, match=r"event 1: particle 2 \(b\)"):
        kernelsweep.matrix_element("g g > b b~", [event, GOOD])


@given(
    count=st.sampled_from([1, 3, 9, 70_000]),
    place=st.floats(0, 0.999),
    leg=st.integers(0, 3),
    axis=st.integers(0, 3),
    change=st.sampled_from([0.1, -3000, np.nan, np.inf]),
)
def test_the_first_bad_event_is_named(count, place, leg, axis, change):
    events, first = np.array([GOOD], float).repeat(count, 0), int(place * count)
    events[[first, -1], leg, axis] += change
    with pytest.raises(ValueError, match=f"event {first}: "):
        kernelsweep.matrix_element("g g > u u~", events)


def test_an_event_on_shell_that_loses_momentum():
    with pytest.raises(ValueError, match=r"not conserved: in minus out is \(0, -600, 0, 0\)"):
        kernelsweep.matrix_element("g g > u u~", [[*GOOD[:3], (500, 300, 0, -400)]])


@pytest.mark.parametrize("alpha_s", [-0.118, np.nan, [0.1, -0.1]])
def test_a_coupling_that_is_not_physical(alpha_s):
    with pytest.raises(ValueError, match="alpha_s must be"):
        kernelsweep.matrix_element("g g > u u~", [GOOD, GOOD], alpha_s=alpha_s)


@pytest.mark.parametrize(
    "text",
    ["generate g g > t t~ @1", "add process G G>T T~ QED=0 QCD<=2 # tops", "g g > t t~ QCD^2==4"],
)
def test_madgraphs_spelling(text):
    assert str(parse_process(text)) == "g g > t t~"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g g > t t~ [QCD]", "loop corrections"),
        ("g g > t t~, t > w+ b", "decay chains"),
        ("u u~ > z > e+ e-", "required s-channels"),
        ("u u~ > e+ e- / a", "forbidden particles"),
        ("u u~ > t t~ QED=2", "only the lowest electroweak order"),
        ("g g > t t~ NP=1", "no coupling order NP"),
    ],
)
def test_what_madgraph_can_do_and_we_cannot_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        parse_process(text)
