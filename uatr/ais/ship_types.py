"""AIS ship types (ITU-R M.1371, table 53) under the names of VTUAD's classes."""

OTHER = "other"

_CODES = {
    "tug": (31, 32, 52),
    "passengership": range(60, 70),
    "cargo": range(70, 80),
    "tanker": range(80, 90),
    "fishing": (30,),
    "dredger": (33,),
    "sailing": (36,),
    "pleasurecraft": (37,),
    "pilotvessel": (50,),
    "rescue": (51,),
}
_NAMES = {code: name for name, codes in _CODES.items() for code in codes}
TYPE_NAMES = (*_CODES, OTHER)

# The Danish Maritime Authority writes a word for each code, or for each family of ten.
_DANISH_CODES = {
    "wig": 20,
    "fishing": 30,
    "towing": 31,
    "towing long/wide": 32,
    "dredging": 33,
    "diving": 34,
    "military": 35,
    "sailing": 36,
    "pleasure": 37,
    "hsc": 40,
    "pilot": 50,
    "sar": 51,
    "tug": 52,
    "port tender": 53,
    "anti-pollution": 54,
    "law enforcement": 55,
    "medical": 58,
    "not party to conflict": 59,
    "passenger": 60,
    "cargo": 70,
    "tanker": 80,
    "other": 90,
}
# MarineCadastre's files of 2015 to 2017 have the US Coast Guard's service codes.
_SERVICE_CODES = {1001: 30, 1002: 30, 1003: 70, 1004: 70, 1016: 70, 1017: 80, 1024: 80, 1019: 37, 1023: 31, 1025: 31}
_SERVICE_CODES |= dict.fromkeys(range(1012, 1016), 60)


def type_code(written: int | str | None) -> int | None:
    """The AIS code for a number or a Danish word, or None where it does not say."""
    text = str(written).strip().lower().removesuffix(".0").removesuffix(",0")
    if not text.isdecimal():
        return _DANISH_CODES.get(text)
    return _SERVICE_CODES.get(int(text), int(text)) or None


def type_name(written: int | str | None) -> str:
    """The class for a code or a Danish word: `other` where VTUAD has none."""
    return _NAMES.get(type_code(written) or 0, OTHER)
