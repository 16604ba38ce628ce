from collections import Counter
from unittest.mock import MagicMock

from plant import wait_for
from spectrawatch.mqtt.outbox import Allowed, Outbox, Outgoing


def test_a_message_that_the_broker_passes_over_is_sent_again_and_holds_up_no_reading():
    network, connection = MagicMock(), MagicMock(limits=None)
    connection.wire.confirmed = []
    outbox = Outbox(network, connection, Allowed(), Counter())

    def confirm_the_latest():
        connection.wire.confirmed.append((connection.publish.call_args.args[2], 0))
        outbox.pump()

    outbox.add(Outgoing("first", acknowledges=1))
    outbox.add(Outgoing("second", acknowledges=2))
    outbox.pump()
    for now in (0, 10):  # a broker that confirms nothing is only slow
        outbox.retry_passed_over(now)
    assert not outbox.full
    confirm_the_latest()
    outbox.retry_passed_over(11)
    wait_for(lambda: outbox.pump() or connection.publish.call_count == 3)
    assert (connection.publish.call_args.args[0], network.acknowledge.called) == (b"first", False)
    confirm_the_latest()
    assert [call.args for call in network.acknowledge.call_args_list] == [(1,), (2,)]


def test_confirmations_are_left_unread_only_while_no_message_and_no_acknowledgement_waits_for_them():
    connection, held = MagicMock(limits=MagicMock(ReceiveMaximum=2, MaximumPacketSize=1000)), [0.2]
    connection.wire.confirmed = []
    outbox, found = Outbox(MagicMock(), connection, Allowed(), Counter()), []
    for packet in (1, 2, 3):
        outbox.add(Outgoing("verdict", acknowledges=packet, hold=lambda: held[0]))
        outbox.pump()
        found.append(outbox.can_leave_unread)
    assert found == [True, True, False]
    connection.wire.confirmed.append((connection.publish.call_args.args[2], 0))
    outbox.pump()
    assert outbox.can_leave_unread
    held[0] = 0
    assert not outbox.can_leave_unread
