"""Error rates of the Bloom filter of training names."""

from hypothesis import given
from hypothesis import strategies as st

from toponymy.names.bloom_filter import BloomFilter


@given(st.sets(st.text(), max_size=50))
def test_bloom_filter_has_no_false_negatives(names):
    bloom_filter = BloomFilter.from_names(names)
    assert all(name in bloom_filter for name in names)


def test_bloom_filter_false_positive_rate():
    bloom_filter = BloomFilter.from_names([f"in{index}" for index in range(1000)])
    assert sum(f"out{index}" in bloom_filter for index in range(10_000)) <= 2


def test_size_limit_raises_the_false_positive_rate_to_the_theoretical_one():
    names = [f"in{index}" for index in range(8000)]
    bloom_filter = BloomFilter.from_names(names, max_bytes=10_000)
    assert bloom_filter.bits.nbytes == 10_000
    assert bloom_filter.contains_names(names).all()
    rate = bloom_filter.contains_names([f"out{index}" for index in range(20_000)]).mean()
    assert 0.005 < rate < 0.011
