"""Freezes the sample model and trains a new head on it, which tells circles from other shapes."""

import keras
from shape_data import CLASSES, MODEL, labelled_images

import dl4j_import

keras.utils.set_random_seed(0)
images, labels = labelled_images()
is_circle = labels[:, CLASSES.index("circle")]

base = dl4j_import.load(MODEL, compile=False)
base.trainable = False
# Layers keep their DL4J names; this is the one before the old head.
features = base.get_layer(dl4j_import.describe(MODEL).layers[-2].keras_name).output
model = keras.Model(base.input, keras.layers.Dense(1, "sigmoid", name="is_circle")(features))

model.compile(keras.optimizers.Adam(0.02), "binary_crossentropy", metrics=["accuracy"])
history = model.fit(images, is_circle, batch_size=8, epochs=30, verbose=0).history
print(f"Accuracy of the new head on its training images: {history['accuracy'][-1]:.0%}")
