"""The check of `dl4j_layers.training.label_masks`, for source that imports only Keras."""

CALL = "    refuse_fractional_weights(model)"
DEFINITION = '''\
def refuse_fractional_weights(model):
    """A label mask other than 0 and 1 means one thing to DL4J, another to Keras."""
    message = (
        "sample_weight holds other values than 0 and 1, with which DL4J trains in "
        "another way. To weigh the loss as Keras does, set "
        "`model.takes_sample_weights = True`"
    )
    ops, updater, compute_loss = keras.ops, model.optimizer, model.compute_loss
    model.takes_sample_weights, is_checked = False, False

    def checked(weights):
        if weights is None or not is_checked:
            return weights
        weights = ops.cast(weights, "float32")
        is_mask = ops.all(ops.logical_or(weights == 0, weights == 1))
        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            with tf.control_dependencies([tf.debugging.Assert(is_mask, [message])]):
                weights = tf.identity(weights)
        # XLA, JAX and PyTorch show a data set's weights only by a loss of NaN.
        return ops.where(is_mask, weights, float("nan"))

    def checked_loss(x=None, y=None, y_pred=None, sample_weight=None, training=True):
        if training:
            sample_weight = keras.tree.map_structure(checked, sample_weight)
        return compute_loss(x, y, y_pred, sample_weight, training)

    def checking(train):
        @functools.wraps(train)
        def call(*args, **kwargs):
            nonlocal is_checked
            given = inspect.signature(train).bind(*args, **kwargs).arguments
            is_dl4j = model.optimizer is updater and not model.takes_sample_weights
            is_strict = is_dl4j and not given.get("class_weight")
            weights = given.get("sample_weight") if is_strict else None
            for each in keras.tree.flatten(weights):
                if each is not None and ops.any((each != 0) & (each != 1)):
                    raise ValueError(message)
            if is_checked != (is_strict and given.get("y") is None):
                # A compiled step keeps the check, or its absence.
                is_checked, model.train_function = not is_checked, None
            return train(*args, **kwargs)

        return call

    model.compute_loss = checked_loss
    model.fit = checking(model.fit)
    model.train_on_batch = checking(model.train_on_batch)'''
IMPORTS = ("import functools", "import inspect")
