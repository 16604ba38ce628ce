from itertools import product

from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from spectrawatch.base.topics import check_filter, filters_for, overlap, pattern

TOPICS = ["/".join(levels) for depth in range(1, 5) for levels in product(["a", "b", ""], repeat=depth)]
FILTERS = st.builds(
    lambda levels, tail: "/".join(levels + tail),
    st.lists(st.sampled_from(["a", "b", "", "+"]), max_size=3),
    st.sampled_from([[], ["#"]]),
).filter(bool)


@given(FILTERS, FILTERS)
def test_filters_overlap_exactly_when_paho_matches_some_topic_to_both(one, other):
    check_filter(one)
    shared = any(topic_matches_sub(one, topic) and topic_matches_sub(other, topic) for topic in TOPICS)
    assert overlap(one, other) == shared


@given(FILTERS)
def test_a_pattern_matches_the_topics_that_paho_matches(one):
    assert [*filter(pattern(one).fullmatch, TOPICS)] == [t for t in TOPICS if topic_matches_sub(one, t)]


def test_a_level_is_found_though_the_broker_turned_dots_into_slashes():
    assert pattern("hall.2/+/nir").fullmatch("hall/2/B204/nir")[1] == "B204"


@given(FILTERS, st.sampled_from(TOPICS))
def test_the_filters_for_a_topic_are_all_that_match_it(topic_filter, topic):
    assert (topic_filter in filters_for(topic)) == topic_matches_sub(topic_filter, topic)
