"""English grammar: stems, and the small words that hold a sentence together."""

from __future__ import annotations

from Stemmer import Stemmer

SMALL_WORDS = """
    a an the of in on at for with as about this these those there their its his her our your my them him us me
    itself themselves each other such some any all both also very much just only then too one's s t etc eg ie
    called known named thing things something up out through during within upon per along dr mr sir that been
    being having due ones
"""
PRONOUNS = "it they we he she you i"
# These show that a phrase has a verb or subject of its own, and so is no mere item of a list.
LIGHT_VERBS = f"""
    is are was were be am has have had do does did can will would shall should could may might must {PRONOUNS}
"""
DENIALS = (
    "not no never none neither nor cannot nothing nobody cant dont doesnt didnt isnt arent wont lack lacks"
)
CONDITIONS = "without unless until except"
ALTERNATIVES = "or either maybe perhaps possibly probably"
JOINERS = "and"
BREAKS = "but while whereas because so since although though therefore however if"
QUESTION_WORDS = "what which who whom whose when where why how"
COMMANDS = "name state explain define describe write list give mention distinguish compare discuss identify"
ROLES = {"from": "from", "to": "to into towards toward", "than": "than", "around": "around round", "by": "by"}


def stem(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word))  # a new one each time, since it is not thread-safe
