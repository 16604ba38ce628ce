from collections import Counter
from unittest.mock import MagicMock

from plant import wait_for
from spectrawatch.mqtt.outbox import Allowed, Outbox, Outgoing


def sending(*messages):
    network, connection = MagicMock(), MagicMock(limits=None)
    connection.wire.confirmed, connection.wire.unwritten = [], b""
    outbox = Outbox(network, connection, Allowed(), Counter())
    for message in messages:
        outbox.add(message)
    outbox.pump()
    return outbox, connection, network


def confirm(outbox, connection, calls):
    connection.wire.confirmed += [(call.args[2], 0) for call in calls]
    outbox.pump()


def test_messages_that_the_broker_passes_over_are_sent_again_together_and_hold_up_no_reading():
    outbox, connection, network = sending(*(Outgoing(f"t{n}", acknowledges=n) for n in (1, 2, 3)))
    published = connection.publish.call_args_list
    confirm(outbox, connection, published[-1:])
    for now in (0, 3):
        outbox.retry_passed_over(now)
    wait_for(lambda: outbox.pump() or len(published) == 5, 5)
    assert ([call.args[0] for call in published[3:]], network.acknowledge.called) == ([b"t1", b"t2"], False)
    for now in range(4, 100):  # the third was confirmed before these were sent again
        outbox.retry_passed_over(now)
    assert not outbox.full
    confirm(outbox, connection, published[3:])
    assert [call.args for call in network.acknowledge.call_args_list] == [(1,), (2,), (3,)]


def test_a_broker_that_confirms_nothing_is_only_slow():
    outbox, _, _ = sending(Outgoing("verdict", acknowledges=1), Outgoing("request", confirmed=False))
    for now in range(100):
        outbox.retry_passed_over(now)
    assert not outbox.full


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
