"""The colour of each locality level."""

from sparksleuth_app.theme.tones import Tone

_TONES = {
    "PROCESS_LOCAL": Tone.GREEN,
    "NODE_LOCAL": Tone.CYAN,
    "RACK_LOCAL": Tone.AMBER,
    "NO_PREF": Tone.SLATE,
    "ANY": Tone.VIOLET,
}


def locality_tone(level: str | None) -> Tone:
    return _TONES.get(level or "", Tone.GREY)
