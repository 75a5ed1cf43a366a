"""Released clients and servers depend on these names. Add to them, but change none."""

from engine.model import errors
from engine.network.error_names import ERRORS
from engine.network.remote.methods import KINDS, METHODS

CALLS = """
Node.create_queue address settings
Node.create_topic name settings
Node.create_temporary_queue settings
Node.create_temporary_topic settings
Node.open address access exclusive
Node.describe addresses
Node.release holder
Node.history message_id
Node.watch max_body
Node.ping timeout
Node.settings
Node.clients queue
Node.close_client client
Node.configure settings
Node.vitals
Node.definitions kind
Node.define kind name definition logged
Queue.close
Queue.info
Queue.depth
Queue.configure settings
Queue.purge
Queue.delete
Queue.send_many messages transaction
Queue.receive_many count timeout transaction where
Queue.peek timeout max_body where
Queue.browse selector offset limit max_body id correlation_id after
Queue.keys selector words since until
Queue.fetch keys max_body
Queue.header_values keys name
Queue.watch max_body
Queue.openers
Queue.held limit
Queue.subscribe name selector
Transaction.commit only
Transaction.commit_unread keeper
Transaction.commit_undoably only
Transaction.rollback only
Transaction.reject key reason
Transaction.held limit
Actions.log limit
Actions.reversible
Actions.begin verb queue detail peer
Actions.remove action queue keys transaction
Actions.relay action queue keys to
Actions.revive action queue keys to revivals
Actions.replace_many action queue new to
Actions.hold queue keys transaction
Actions.put action queue messages
Actions.note_step action queue doubt transaction
Actions.doubts queue
Actions.arrivals action queue before count
Actions.settle action queue batch stored
Actions.deliver queue messages
Actions.stage action queue messages
Actions.publish action count
Actions.abandon action
Actions.turn action back progress
Actions.batches action
Actions.swap action batch back only dry
Actions.shelved action batch
Actions.restore_copies action progress
Actions.conclude action back count whole
Actions.empty_trash actions progress
Watcher.poll timeout
Pages.next
Progress.follow cancel
"""
ERROR_NAMES = """
AccessDenied BadSignature CertificateChanged ConnectionLost ConnectionRefused DiskFull
InvalidAddress InvalidMessage InvalidSelector InvalidSetting LinkPaused LogMissing MessageNotFound
MessageTooLarge MessagingError NeedsUpgrade NodeBusy NodeClosed NodeDamaged NodeError NodeNotFound
NodeReadOnly NodeTooNew NotANode NotEncrypted NothingToUndo PartlyStored ProtocolError QueueExists
QueueFull QueueNotFound QueuePaused SharingViolation TimedOut TransactionAborted Unroutable
UnsafeLook Unsupported WrongLogin
"""


def test_methods_and_their_arguments_keep_their_names():
    calls = [[name, *each.arguments.__struct_encode_fields__] for name, each in METHODS.items()]
    assert sorted(calls) == sorted(line.split() for line in CALLS.strip().splitlines())
    assert KINDS.keys() == {name.partition(".")[0] for name in METHODS}


def test_errors_keep_their_names():
    assert ERRORS.keys() == set(ERROR_NAMES.split())


def test_every_error_of_the_engine_has_a_name():
    classes = [each for each in vars(errors).values() if isinstance(each, type)]
    assert set(ERRORS.values()) == {each for each in classes if issubclass(each, Exception)}
