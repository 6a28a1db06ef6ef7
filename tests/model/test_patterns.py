import gc
import importlib
import re

import pytest

from expmem.model.patterns import lazy_pattern


def test_it_is_compiled_at_first_use_and_not_for_its_text():
    broken = lazy_pattern("(")
    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("")
    assert lazy_pattern("a+", re.IGNORECASE).sub("-", "bAab") == "b-b"


def test_all_that_a_hook_can_use_compile():
    for module in ("cognition.learning.learner", "hosts.claude.log_reader", "retrieval.search", "recall.work.repairs"):
        importlib.import_module(f"expmem.{module}")
    gc.unfreeze()  # or they are out of sight
    lazy = [one for one in gc.get_objects() if type(one) is type(lazy_pattern("")) and one.pattern != "("]
    gc.freeze()
    assert len([one.groups for one in lazy]) > 100
