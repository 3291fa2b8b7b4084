"""Read a spectrum from a file. SpecUtils parses the instruments' formats; its XML parser follows no DTD or entity."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import SpecUtils

from gossipfit.counts.spectra.csv_file import read_csv
from gossipfit.counts.spectra.spectrum import Spectrum
from gossipfit.errors import InputError

MAX_FILE_BYTES = 64 << 20

# The parser is named, never guessed: SpecUtils' own guessing finds a spectrum in almost any text with numbers.
_PARSERS = {".xml": ("RadiaCode", "N42_2012"), ".n42": ("N42_2012",), ".spe": ("SpeIaea",)}
_TABLES = (".csv", ".tsv", ".txt")
_BAD_XML_COUNT = re.compile(rb"<DataPoint>(?!\s*\d[\d.eE+]*\s*<)|<ChannelData[^<>]*>[-+.,\deE\s]*+[^<]")
_SPE_DATA = re.compile(rb"\$DATA:\s+(\d{1,9})[ \t]+(\d{1,9})\s([^$]*)")


def read_spectrum(path: Path, as_background: bool = False) -> Spectrum:
    """The spectrum in a CSV, Radiacode XML, N42 or SPE file. Of a file with both, `as_background` picks which."""
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"cannot read {path}: {'it is a folder' if path.is_dir() else 'there is no such file'}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    if suffix in _TABLES:
        return read_csv(path)
    if suffix not in _PARSERS:
        raise InputError(f"{path}: a spectrum's name must end in one of {', '.join([*_TABLES, *_PARSERS])}")
    _refuse_damage(path)
    record = _choose(path, _load(path, _PARSERS[suffix]), as_background)
    kinds = SpecUtils.EnergyCalType
    invented = record.energyCalibrationModel() in (kinds.InvalidEquationType, kinds.UnspecifiedUsingDefaultPolynomial)
    return Spectrum(
        path,
        counts=np.array(record.gammaCounts(), float),
        edges=None if invented else np.array(record.channelEnergies(), float),
        live_s=next((time for time in (record.liveTime(), record.realTime()) if 0 < time < np.inf), None),
    )


def _refuse_damage(path: Path) -> None:
    """SpecUtils passes over a count that it cannot read and accepts half an SPE file, which would go unnoticed."""
    content = path.read_bytes()
    if bad := _BAD_XML_COUNT.search(content):
        line = content.count(b"\n", 0, bad.end()) + 1
        raise InputError(f"{path}, line {line}: a count is not a plain number")
    if data := _SPE_DATA.search(content):
        found = sum(bool(re.fullmatch(rb"[-+.\deE]+", word)) for word in data[3].split())
        if found < (declared := int(data[2]) - int(data[1]) + 1) - 1 or found < len(data[3].split()):
            raise InputError(f"{path} declares {declared} channels but has {found} counts: it is damaged or cut short")


def _load(path: Path, parsers: tuple[str, ...]) -> list[Any]:
    """The file's gamma spectra."""
    file = SpecUtils.SpecFile()
    for parser in parsers:
        try:
            file.loadFile(str(path), getattr(SpecUtils.ParserType, parser))
        except RuntimeError:
            continue
        return [record for record in file.measurements() if record.numGammaChannels() > 1]
    raise InputError(f"{path} is not a readable Radiacode XML, N42 or SPE spectrum. It may be empty or cut short.")


def _choose(path: Path, records: list[Any], as_background: bool) -> Any:
    """The one record that is meant. Instruments also store a background and their own check source."""
    kinds = SpecUtils.SourceType
    backgrounds = [record for record in records if record.sourceType() == kinds.Background]
    samples = [record for record in records if record.sourceType() in (kinds.Foreground, kinds.UnknownSourceType)]
    chosen = (backgrounds or samples if as_background else samples or backgrounds) or records
    if len(chosen) != 1:
        raise InputError(f"{path} holds {len(chosen)} spectra. Export the one that you mean, or their sum, by itself.")
    return chosen[0]
