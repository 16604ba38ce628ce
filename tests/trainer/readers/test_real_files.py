"""Real instrument files, against the figures on which other readers agree."""

import csv

import numpy as np
import pytest

from spectrawatch.errors import UserError
from spectrawatch_trainer.readers import ReadOptions, read


def test_every_real_file_reads_as_its_peers_read_it(shared):
    folder = shared / "data/formats"
    with (folder / "expected.csv").open() as file:
        expected = [row for row in csv.DictReader(file) if not row["file"].endswith(".NIR")]
    assert len(expected) >= 29
    for row in expected:
        data = read([folder / row["file"]])
        assert data.spectra.shape == (int(row["spectra"]), int(row["points"])), row["file"]
        found = [data.axis.values[0], data.axis.values[-1], data.spectra[0, 0]]
        assert found == pytest.approx([float(row[k]) for k in ("first_x", "last_x", "first_y")], rel=1e-4)
        assert not data.faults


def test_two_compressions_of_one_measurement_agree_at_every_point(shared):
    data = read([shared / "data/formats/jcamp" / name for name in ("jtpolys.jdx", "jtpolysd.jdx")])
    assert np.allclose(data.spectra[0] / 2.384185791, data.spectra[1] / 2.3884185791)


@pytest.mark.parametrize("share", [0.001, 0.02, 0.1, 0.3])
@pytest.mark.parametrize("kind", ["opus", "spc", "omnic", "micronir", "jcamp"])
def test_a_file_cut_short_is_refused_by_name(shared, tmp_path, kind, share):
    for whole in (shared / "data/formats" / kind).iterdir():
        content = whole.read_bytes()
        (cut := tmp_path / whole.name).write_bytes(content[: int(share * len(content))])
        try:
            data = read([cut])
        except UserError as error:
            message = str(error)
        else:
            # An OMNIC file keeps its interferograms after the spectrum.
            assert np.array_equal(data.spectra, read([whole]).spectra)
            continue
        assert message.startswith(str(cut))


def test_an_unknown_format_is_refused_by_name(shared):
    with pytest.raises(UserError, match=r"VALK10\.NIR: this format is not read"):
        read([shared / "data/formats/foss/VALK10.NIR"])


def test_another_opus_block_can_be_chosen(shared):
    data = read([shared / "data/formats/opus/brukeropus_file.0"], ReadOptions(block=1))
    assert "Reference Spectrum." in data.notes[0]
    assert len(data.axis) == 4933
