"""Serves moto on a free loopback port, prints the port, and exits when standard input ends."""

import copy
import inspect
import logging
import sys
import threading
import warnings
from collections import defaultdict

from moto.dynamodb.models.table import Table
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from moto.sqs.models import Queue
from werkzeug.serving import make_server

moto = DomainDispatcherApplication(create_backend_app)
dynamodb_turn = threading.Lock()

# moto would answer a message on a mapped queue by running the function in Docker. The deploy test
# runs the functions itself, so moto's queues are kept from seeing their mappings.
Queue.lambda_event_source_mappings = property(lambda _: {}, lambda *_: None)


def view(table, partitions):
    """The table with only these partitions. It shares their items."""
    result = copy.copy(table)
    result.items = defaultdict(dict, {key: dict(items) for key, items in partitions})
    return result


def query_partition(table, hash_key, *args, **options):
    bound = query_signature.bind(table, hash_key, *args, **options)
    if not bound.arguments.get("index_name"):
        table = view(table, [(hash_key, table.items.get(hash_key, {}))])
    return query_table(table, hash_key, *args, **options)


# moto copies every item for each transaction's rollback, and walks them all for each query: 100 ms
# a commit at 600 items. Wakelock's transactions replace items and never edit them, so sharing is
# safe. Conditions, ordering and paging are still moto's own.
query_table, query_signature = Table.query, inspect.signature(Table.query)
Table.query = query_partition
Table.__deepcopy__ = lambda table, _: view(table, table.items.items())


def app(environ, start_response):
    # moto has no locking, and would let two racing conditional writes both win.
    if environ.get("HTTP_X_AMZ_TARGET", "").startswith("DynamoDB"):
        with dynamodb_turn:
            return list(moto(environ, start_response))
    return moto(environ, start_response)


# Without this, moto logs each request, and each resource of a template that it passes over.
logging.disable(logging.WARNING)
warnings.simplefilter("ignore", UserWarning)
server = make_server("127.0.0.1", 0, app, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.port, flush=True)
sys.stdin.read()
