from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions, read

FORMS = ["AFFN", "EXPONENT", "PAC", "SQZ", "SQZDUP", "DIF", "DIFDUP"]
ordinates = st.lists(st.integers(-3, 3) | st.integers(-(2**31), 2**31) | st.just(55), min_size=2, max_size=60)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("jcamp") / "made.jdx"


def lettered(number, positive, negative=""):
    digits = str(abs(number))
    return (positive if number >= 0 else " " + negative)[int(digits[0])] + digits[1:]


def encode(line, form):
    if form in ("AFFN", "EXPONENT", "PAC"):
        return "".join({"AFFN": " {}", "EXPONENT": " {:.10E}", "PAC": "{:+}"}[form].format(y) for y in line)
    tokens = [lettered(y, "@ABCDEFGHI", "abcdefghi") for y in line]
    if "DIF" in form:
        tokens[1:] = [lettered(b - a, "%JKLMNOPQR", "jklmnopqr") for a, b in pairwise(line)]
    if "DUP" in form:
        runs = [(token, len(list(run))) for token, run in groupby(tokens)]
        tokens = [token + (lettered(count, " STUVWXYZs") if count > 1 else "") for token, count in runs]
    return "".join(tokens)


def block(y, form="DIFDUP", width=8, title="made", units="ABSORBANCE"):
    check = "DIF" in form
    lines = [f"{4000 - 2 * i}{encode(y[i : i + width + check], form)}" for i in range(0, len(y), width)]
    if check and (len(y) - 1) % width:
        lines.append(f"{4002 - 2 * len(y)}{encode(y[-1:], form)} $$ check")
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YUNITS={units}\n##FIRSTX=4000\n"
        f"##LASTX={4002 - 2 * len(y)}\n##Y_FACTOR= 0.5 $$ halves\n##NPOINTS={len(y)}\n##XYDATA=(X++(Y..Y))\n"
        + "\n".join(lines)
        + "\n##END=\n"
    )


def of(path, text, **options):
    path.write_text(text)
    return read([path], ReadOptions(**options))


@settings(max_examples=400)
@given(ordinates, st.sampled_from(FORMS), st.integers(2, 30))
def test_every_compression_reads_back(path, y, form, width):
    data = of(path, block(y, form, width))
    assert data.spectra.tolist() == [[value / 2 for value in y]]
    assert np.allclose(data.axis.values, 4000 - 2 * np.arange(len(y)))
    assert data.axis.unit == "cm-1"


@given(ordinates, st.sampled_from(FORMS), st.floats(0, 1))
def test_a_file_cut_anywhere_in_its_data_is_refused(path, y, form, share):
    text = block(y, form)
    start, end = text.index("##XUNITS"), text.index("\n##END")
    cut = text[: start + int(share * (end - start))]
    if cut.endswith("\n") and "DIF" in form:
        cut = cut[:-1]  # the line of the last check value may go with no loss
    with pytest.raises(UserError, match=r"made\.jdx"):
        of(path, cut)


def test_a_failed_check_value_is_refused(path):
    with pytest.raises(UserError, match="check value"):
        of(path, block(list(range(10, 30))).replace("A0J", "A1J"))


def test_a_huge_repeat_count_is_refused(path):
    with pytest.raises(UserError, match="limit"):
        of(path, block([1, 1, 2], "SQZDUP").replace("0AT", "0As99999999999"))


def test_pairs_keep_their_uneven_axis_even_with_decimal_commas(path):
    top = "##TITLE=a\n##JCAMP-DX=5\n##FIRSTX=1,5\n##NPOINTS=3\n##XYPOINTS=(XY..XY)\n"
    data = of(path, top + "1,5, 7,25\n2,0, 8,5\n9,0, ?\n##END=")
    assert data.axis.values == (1.5, 2, 9)
    assert data.spectra[0, :2].tolist() == [7.25, 8.5]
    assert "at 9" in data.faults[0]


def test_blocks_of_different_quantities_are_not_taken_for_samples(path):
    text = block([2, 4]) + block([6, 8], units="TRANSMITTANCE")
    with pytest.raises(UserError, match="--block"):
        of(path, text)
    assert of(path, text, block=2).spectra.tolist() == [[3, 4]]
    text = block([2, 4], title="DARK SPECTRUM") + block([6, 8], title="PROCESSED SPECTRUM")
    assert of(path, text).spectra.tolist() == [[3, 4]]
