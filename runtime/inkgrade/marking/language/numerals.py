"""Numbers written as words."""

from __future__ import annotations

import re
from fractions import Fraction

from inkgrade.marking.language.sounds import is_telugu, sound

_SMALL = """
    zero సున్నా సున్న; one ఒకటి ఒక్క; two రెండు ఇద్దరు; three మూడు ముగ్గురు; four నాలుగు నాల్గు నలుగురు;
    five ఐదు అయిదు; six ఆరు; seven ఏడు సప్త; eight ఎనిమిది; nine తొమ్మిది; ten పది;
    eleven పదకొండు; twelve పన్నెండు పండ్రెండు; thirteen పదమూడు;
    fourteen పద్నాలుగు పధ్నాలుగు పదునాలుగు; fifteen పదిహేను పదిహైదు; sixteen పదహారు; seventeen పదిహేడు;
    eighteen పద్దెనిమిది; nineteen పందొమ్మిది పంతొమ్మిది
"""
_TENS = """
    twenty ఇరవై ఇరవయి; thirty ముప్పై ముప్పయి ముఫ్ఫై; forty fourty నలభై నలభయి; fifty యాభై ఏభై; sixty అరవై;
    seventy డెబ్బై డెబ్భై; eighty ఎనభై; ninety తొంభై
"""
_POWERS = {
    100: "hundred వంద వందల వందలు నూరు నూట",
    1000: "thousand వెయ్యి వేయి వేల వేలు",
    10**5: "lakh lakhs లక్ష లక్షల లక్షలు",
    10**6: "million మిలియన్",
    10**7: "crore crores కోటి కోట్ల కోట్లు",
}
_WORDS = {
    word: value
    for value, words in (
        *enumerate(_SMALL.split(";")),
        *zip(range(20, 100, 10), _TENS.split(";"), strict=True),
        *_POWERS.items(),
    )
    for word in words.split()
}
# A short word that sounds like a number is usually another word: మోడు, ఎద.
_SOUNDS = {sound(word): value for word, value in _WORDS.items() if is_telugu(word) and len(word) > 3}
_ENDING = re.compile("(?:లో|కి|కు|గా|ను|వ)$")


def word_value(word: str) -> int | None:
    """Also with an ending, as in ఐదో (five or) and నాలుగే (just four)."""
    if word in _WORDS or not is_telugu(word):
        return _WORDS.get(word)
    plain = re.sub("[ోే]$", "ు", _ENDING.sub("", word))
    return _WORDS.get(plain, _SOUNDS.get(sound(plain)))


def joined(before: Fraction, after: Fraction) -> Fraction | None:
    """The number that two neighbours make, as `twenty one` and `two hundred` do and `two three` does not."""
    if after in _POWERS:
        small = before % after
        return before - small + small * after if small else None
    place = 10 ** len(str(int(after)))
    return before + after if before >= 20 and before % place == 0 else None
