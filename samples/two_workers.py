"""Trains a DL4J model on two workers. Start it once for each, on its own machine:

    python samples/two_workers.py 0 host0:2222,host1:2222 trained.zip [MODEL]
    python samples/two_workers.py 1 host0:2222,host1:2222 trained.zip [MODEL]

TensorFlow's workers listen on every network interface, without authentication.
"""

import json
import os
import sys

import tensorflow as tf
from shape_data import MODEL, labelled_images

import dl4j_import

index, workers, output = int(sys.argv[1]), sys.argv[2].split(","), sys.argv[3]
source = sys.argv[4] if sys.argv[4:] else MODEL
task = {"type": "worker", "index": index}
os.environ["TF_CONFIG"] = json.dumps({"cluster": {"worker": workers}, "task": task})

strategy = tf.distribute.MultiWorkerMirroredStrategy()
with strategy.scope():
    model = dl4j_import.load(source)

# Each worker takes its part of every batch of 8.
options = tf.data.Options()
options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
batches = tf.data.Dataset.from_tensor_slices(labelled_images()).batch(8).with_options(options)
model.fit(batches, epochs=3, shuffle=False, verbose=0)
if index == 0:
    dl4j_import.save(model, output, like=source)
