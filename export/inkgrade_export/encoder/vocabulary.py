"""Prunes the teacher's WordPiece vocabulary to what Telugu and English answers need."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
TELUGU_PIECE = re.compile("(##)?[\u0c00-\u0c7f]+")
ENGLISH_PIECE = re.compile("(##)?[a-z0-9]+")
# Latin, Greek, Telugu, punctuation, superscripts, currencies, arrows and mathematics. A word with
# any other character becomes one unknown token.
CHARACTER = re.compile("(##)?[!-\u017f\u0370-\u03ff\u0964\u0965\u0c00-\u0c7f\u2010-\u22ff]")
# Years and small numbers are often the whole answer, however rare they are in the corpus.
NUMBER = re.compile(r"\d{1,3}|1[5-9]\d\d|20[0-3]\d")


def normalizer() -> normalizers.Normalizer:
    """Drops zero-width characters and case, keeps combining marks, and reads Telugu digits as 0-9."""
    return normalizers.Sequence(
        [
            normalizers.BertNormalizer(clean_text=True, strip_accents=False, lowercase=True),
            normalizers.NFC(),
            *(normalizers.Replace(chr(0x0C66 + digit), str(digit)) for digit in range(10)),
        ]
    )


def build_tokenizer(pieces: Iterable[str]) -> Tokenizer:
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys([*SPECIAL.values(), *pieces]))}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token=SPECIAL["unk_token"]))
    tokenizer.normalizer = normalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    first, last = SPECIAL["cls_token"], SPECIAL["sep_token"]
    tokenizer.post_processor = processors.BertProcessing((last, vocabulary[last]), (first, vocabulary[first]))
    return tokenizer


def teacher_rows(teacher_vocabulary: Mapping[str, int]) -> dict[str, int]:
    """The teacher's row for each piece that the student could have: that of its commonest spelling."""
    rows = {token: teacher_vocabulary[token] for token in SPECIAL.values()}
    normalize = normalizer().normalize_str
    # WordPiece vocabularies list the commoner pieces first.
    for token, row in sorted(teacher_vocabulary.items(), key=lambda item: item[1]):
        piece = token.lower()
        wanted = any(kind.fullmatch(piece) for kind in (TELUGU_PIECE, ENGLISH_PIECE, CHARACTER))
        if wanted and piece not in rows and normalize(piece) == piece:
            rows[piece] = row
    return rows


def prune(candidates: Sequence[str], texts: Iterable[str], size: int) -> list[str]:
    """All Telugu pieces, characters and numbers, then the pieces that `texts` use most, up to `size`."""
    kept = [p for p in candidates if any(kind.fullmatch(p) for kind in (TELUGU_PIECE, CHARACTER, NUMBER))]
    fixed = {*kept, *SPECIAL.values()}
    words = Counter(word for text in texts for word in text.split())
    room = max(0, size - len(fixed))
    optional = [piece for piece in candidates if piece not in fixed]
    # Dropping a word raises the use of the pieces that then spell it, so the cut is made in stages.
    for allowed in (2 * room, room + room // 4, room):
        tokenizer = build_tokenizer([*kept, *optional])
        uses: Counter[str] = Counter()
        for word, count in words.items():
            for piece in tokenizer.encode(word, add_special_tokens=False).tokens:
                uses[piece] += count
        optional = sorted(optional, key=lambda piece: -uses[piece])[:allowed]
    return [*SPECIAL.values(), *kept, *optional]
