"""Text exports: a block of numbers under settings, with several columns to choose from."""

import numpy as np
import pytest

from spectrawatch_trainer.readers import ReadOptions, read

PIXELS = np.arange(40.0)
NM = 790 + 0.5 * PIXELS
SIGNAL = (2 + np.sin(PIXELS)).round(4)
COLUMNS = {
    "p": PIXELS,
    "n": NM,
    "w": (1e7 / NM).round(2),
    "s": (1e7 / 785 - 1e7 / NM).round(2),
    "y": SIGNAL,
    "o": (9 + np.cos(PIXELS)).round(4),
    "0": 0 * PIXELS,
}


def export(tmp_path, top, columns, separator, foot=""):
    rows = np.array([COLUMNS[letter] for letter in columns]).T.tolist()
    lines = "".join(separator.join(map(str, row)) + "\n" for row in rows)
    (tmp_path / "scan.txt").write_bytes(f"{top}\n{lines}{foot}".encode("cp1252"))
    return tmp_path / "scan.txt"


@pytest.mark.parametrize(
    ("top", "columns", "separator", "x", "unit"),
    [
        (
            "Temp (°C),21\nPixel,Wavelength,Wavenumber,Processed,Raw,Dark,Reference",
            "pnsyoo0",
            ",",
            "s",
            "cm-1",
        ),
        ("Laser,785\n\nPixel,Wavelength,Wavenumber,Processed,Raw,Dark,Reference", "pnsyo", ",", "s", "cm-1"),
        ("Pixel;Wavelength;Wavenumber;Raman Shift;Dark Subtracted #1;%TR #1", "pnwsyo", ";", "s", "cm-1"),
        ("Pixel;Wavelength;Wavenumber;Raman Shift;Raw data #1;Absorbance #1", "pnw0oy", ";", "n", "nm"),
        (
            "Wave ;Dark ;Ref ;Sample ;Transmittance\n[nm] ;[counts] ;[counts] ;[counts] ;[%]",
            "noooy",
            ";",
            "n",
            "nm",
        ),
        ("Wave ;Sample ;Dark ;Reference;Scope\n[nm] ;[counts] ;[counts] ;[counts]\n", "ny00", ";", "n", "nm"),
        ("Data:\nWvl\tRad. (Ref.)\tRad. (Target)\tReflect. %", "nooy", "\t", "n", "nm"),
        ("Wavelength (nm) Reference Absorbance (AU)", "noy", "   ", "n", "nm"),
        ("#Wave\t\t#Intensity", "sy", "\t", "s", ""),
        ("TITLE,\nXUNITS,1/CM\nFIRSTX,12658.23\nNPOINTS,40\nXYDATA", "wy", ",", "w", "cm-1"),
        ("Name,oil\nScans,32", "ny", ",", "n", ""),
        ('"oil - RawData"\n"Wavelength nm.","Abs."', "ny", ",", "n", "nm"),
        ("Label,,,a\nGain,,,1.9\nPixel,Wavelength,Wavenumber,Processed", "pnsy", ",", "s", "cm-1"),
        (">>>>>Begin Processed Spectral Data<<<<<\nW\tD\tR\tS\tP", "noooy", "\t", "n", "nm"),
        ("ROI,Frame,Column,Wavelength,Intensity", "00pny", ",", "n", "nm"),
        ("Wavelength,Energy (eV),Value", "nwy", ",", "n", "nm"),
        ("Angle,Response", "ny", ",", "n", ""),
        ("", "pny", ",", "n", ""),
    ],
)
def test_the_axis_and_the_finished_signal_are_picked(tmp_path, top, columns, separator, x, unit):
    foot = f"\n[Comments]\nGain{separator}2\n"
    data = read([export(tmp_path, top, columns, separator, foot)])
    assert (data.axis.values, data.axis.unit) == (tuple(COLUMNS[x]), unit)
    assert data.spectra.tolist() == [SIGNAL.tolist()]
    assert (data.ids[0], data.classes[0]) == ("scan", "")


def test_options_pick_other_columns(tmp_path):
    path = export(tmp_path, "Pixel,Wavelength,Wavenumber,Processed,Raw", "pnsoy", ",")
    data = read([path], ReadOptions(x_column="wavelength", y_column="RAW"))
    assert data.axis.values == tuple(NM)
    assert data.spectra.tolist() == [SIGNAL.tolist()]


def test_a_sample_named_like_a_signal_does_not_hide_the_others(tmp_path):
    data = read([export(tmp_path, "nm,oil,fat,wax,milk,Reference", "nyoooo", ",")])
    assert data.ids.tolist() == ["oil", "fat", "wax", "milk", "Reference"]


def test_a_last_line_that_is_cut_short_is_a_fault(tmp_path):
    data = read([export(tmp_path, "nm,Absorbance", "ny", ",", foot="810.0,")])
    assert "row 42, column 2: the cell is empty" in data.faults[0]
