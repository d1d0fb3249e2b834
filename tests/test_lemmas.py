"""The dictionaries that cce keeps, against simplemma's own."""

import pytest
from simplemma.strategies import DictionaryLookupStrategy
from wordfreq import top_n_list

from cce import lemmas
from tests.helpers import output


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_lemma_is_simplemmas(language):
    common = [*top_n_list(language, 3000), "zorbs", "aujourd\u2019hui", "x1"]
    words = [case(word) for word in common for case in (str, str.title, str.upper)]
    find, own = lemmas.finder(language), DictionaryLookupStrategy()
    assert list(map(find, words)) == [own.get_lemma(word, language) for word in words]


def test_a_language_with_no_dictionary_has_no_lemmas_and_no_file(empty_cache):
    assert list(map(lemmas.finder("zz"), ["mice", "é"])) == [None, None]
    assert not empty_cache.exists()


@pytest.mark.parametrize("kept", [0, 1000, -10])
def test_a_dictionary_that_was_cut_short_is_made_again(empty_cache, kept):
    command = """python -c "from cce.lemmas import finder; print(finder('en')('mice'))" """
    output(command)
    [file] = empty_cache.glob("lemmas/*/en.dic")
    whole = file.read_bytes()
    file.write_bytes(whole[:kept])
    assert (output(command), file.read_bytes()) == ("mouse\n", whole)
