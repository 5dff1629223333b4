"""Random builder calls for the settings that a layer either states or inherits."""

ACTIVATIONS = ("RELU", "TANH", "SIGMOID", "IDENTITY", "ELU", "LEAKYRELU", "SOFTSIGN", "SOFTPLUS")
_INITS = ("XAVIER", "RELU", "UNIFORM", "XAVIER_UNIFORM", "SIGMOID_UNIFORM", "XAVIER_FAN_IN", "ZERO")
_NORMALIZATIONS = ("RenormalizeL2PerLayer", "ClipElementWiseAbsoluteValue", "ClipL2PerParamType")
_OLD_UPDATERS = {
    "SGD": (),
    "NESTEROVS": ("momentum",),
    "ADAM": ("adamMeanDecay", "adamVarDecay", "epsilon"),
    "RMSPROP": ("rmsDecay", "epsilon"),
    "ADADELTA": ("rho", "epsilon"),
    "ADAGRAD": ("epsilon",),
    "NONE": (),
}


def has_data_types(p):
    return p.release in ("1.0.0-beta7", "1.0.0-M2.1")


def small(p):
    return p.real(p.random.randint(1, 99) / 1000)


def large(p):
    return p.real(p.random.randint(55, 95) / 100)


def activation(p, name=None):
    name = name or p.pick(*ACTIVATIONS)
    if p.release < "1" and p.chance(0.3):
        return f"activation({p.value('String', f'{chr(34)}{name.lower()}{chr(34)}')})"
    if name == "LEAKYRELU" and p.chance(0.5):
        return f"activation(new ActivationLReLU({small(p)}))"
    return f"activation({p.value('Activation', f'Activation.{name}')})"


def _rate(p):
    if p.release < "1" or p.chance(0.75):
        return small(p)
    unit = p.pick("ScheduleType.ITERATION", "ScheduleType.EPOCH")
    return p.pick(
        f"new StepSchedule({unit}, 0.05, 0.5, 2)",
        f"new ExponentialSchedule({unit}, 0.04, 0.9)",
        f"new InverseSchedule({unit}, 0.03, 0.2, 0.75)",
        f"new MapSchedule.Builder({unit}).add(0, 0.06).add(2, 0.01).build()",
    )


def _updater(p):
    kind = p.pick("Sgd", "Adam", "Adam", "Nesterovs", "RmsProp", "AdaGrad", "AdaMax", "Nadam")
    if p.chance(0.2):
        return f"new {p.pick(kind, 'AdaDelta')}()"
    if kind == "Adam" and p.chance(0.3):
        return f"Adam.builder().learningRate({small(p)}).beta1({large(p)}).build()"
    if kind in ("Adam", "AdaMax", "Nadam") and (p.release < "1" or p.chance(0.3)):
        return f"new {kind}({small(p)}, {large(p)}, {large(p)}, 1e-7)"
    if kind == "AdaGrad" and p.release < "1":
        return f"new AdaGrad({small(p)}, 1e-5)"
    if kind == "Nesterovs":
        return f"new Nesterovs({p.pick('', '0.02, ')}{large(p)})"
    # The JSON of these two loses a schedule.
    return f"new {kind}({small(p) if kind in ('AdaGrad', 'Nadam') else _rate(p)})"


def _old_training(p, often):
    if p.chance(often):
        yield f"learningRate({small(p)})"
    if p.chance(often / 4):
        yield f"biasLearningRate({small(p)})"
    if not p.chance(often):
        return
    if p.release >= "0.9" and p.chance(0.35):
        yield f"updater({_updater(p)})"
        return
    kind = p.pick(*_OLD_UPDATERS)
    yield f"updater(Updater.{kind})"
    for option in _OLD_UPDATERS[kind]:
        if p.chance(0.5):
            yield f"{option}({'1e-5' if option == 'epsilon' else large(p)})"


def _training(p, often):
    if p.chance(often):
        yield f"updater({'Updater.ADAM' if p.chance(0.1) else _updater(p)})"
    if p.chance(often / 5):
        yield f"biasUpdater({_updater(p)})"
    if p.chance(often / 10):
        kind = p.pick("GaussianNoise", "GaussianDropout", "AlphaDropout", "Dropout")
        yield f"dropOut(new {kind}({large(p)}))"
    if p.chance(often / 10):
        yield f"weightNoise(new DropConnect({large(p)}))"
    if p.chance(often / 8):
        target = p.pick("Weights", "Bias", "AllParameters")
        constraint = p.pick("MaxNormConstraint(0.7, 1)", "NonNegativeConstraint()")
        yield f"constrain{target}(new {constraint})"
    if has_data_types(p) and p.chance(often / 5):
        yield f"weightDecay({small(p)}{p.pick('', ', false')})"


def shared_settings(p, often):
    """Calls that both the network's builder and a layer's builder take."""
    calls = [activation(p)] if p.chance(0.6) else []
    if p.chance(often / 5):
        kind = p.pick("NormalDistribution", "UniformDistribution", "GaussianDistribution")
        distribution = f"new {kind}(0, {large(p)})"
        if has_data_types(p) or (p.release >= "1" and p.chance(0.6)):
            calls.append(f"weightInit({distribution})")
        else:
            calls.append(f"weightInit(WeightInit.DISTRIBUTION).dist({distribution})")
    elif p.chance(often):
        calls.append(f"weightInit(WeightInit.{p.pick(*_INITS)})")
    for name, share in (("l2", 2), ("l1", 5), ("l2Bias", 8), ("l1Bias", 10), ("biasInit", 4)):
        if p.chance(often / share) and (p.release >= "0.8" or not name.endswith("Bias")):
            calls.append(f"{name}({'0' if p.chance(0.2) else small(p)})")
    if p.chance(often / 4):
        calls.append(f"dropOut({'0' if p.chance(0.2) else large(p)})")
    if p.chance(often / 4):
        calls.append(f"gradientNormalization(GradientNormalization.{p.pick(*_NORMALIZATIONS)})")
    if p.chance(often / 4):
        calls.append(f"gradientNormalizationThreshold({large(p)})")
    calls += _old_training(p, often) if p.release < "1" else _training(p, often)
    p.random.shuffle(calls)
    return calls


def network_settings(p):
    calls = [f"seed({p.whole(p.random.randint(1, 999))})", *shared_settings(p, 0.8)]
    if p.chance(0.3):
        calls.append("optimizationAlgo(OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT)")
    if p.chance(0.1):
        calls.append("miniBatch(false)")
    if has_data_types(p) and p.chance(0.15):
        calls.append("dataType(org.nd4j.linalg.api.buffer.DataType.DOUBLE)")
    if p.release >= "0.9" and p.chance(0.1):
        calls.append("trainingWorkspaceMode(WorkspaceMode.SEPARATE)")
    if p.release < "1":
        calls += _old_network_settings(p)
    return calls


def _old_network_settings(p):
    if p.chance(0.6):
        yield f"regularization({p.pick('true', 'true', 'false')})"
    if p.chance(0.4):
        yield f"iterations({p.whole(p.pick(1, 1, 3))})"
    if p.chance(0.15):
        policy = f"learningRateDecayPolicy(LearningRatePolicy.{p.pick('Step', 'Inverse')})"
        more = "lrPolicySteps(2)" if "Step" in policy else "lrPolicyPower(0.75)"
        yield f"{policy}.lrPolicyDecayRate({large(p)}).{more}"
    elif p.chance(0.15):
        p.statements.append("Map<Integer, Double> rates = new HashMap<>();")
        p.statements.append(f"rates.put(0, 0.05); rates.put({p.whole(2)}, 0.01);")
        yield "learningRateDecayPolicy(LearningRatePolicy.Schedule).learningRateSchedule(rates)"
