"""`ccdist estimators`."""


def estimators() -> None:
    """List the estimators, their parameters and the presets."""
    from ccdist.estimators.method import Trained
    from ccdist.estimators.presets import PRESETS, QUICK
    from ccdist.estimators.registry import METHODS, load_method
    from ccdist.estimators.spec import resolve

    for name in METHODS:
        method = load_method(name)
        learned = isinstance(method, Trained) and resolve(name)[0].needs_truth
        print(f"{name:<20}{method.summary}{' (learned)' if learned else ''}")
        for parameter in method.parameters:
            tuned = "+".join(map(str, parameter.candidates))
            default = f"tuned over {tuned}" if tuned else f"default {parameter.default}"
            print(f"{'':<22}{parameter.name}: {parameter.rule.wording}; {default}")
    print(f"{'my_module.function':<20}Your own function of an image and its mask")
    print(f"\nPresets: {', '.join(PRESETS)}. With no -e, a new store gets {', '.join(QUICK)}.")
    print("A spec is NAME[:key=value,...], such as grey_edge:order=1..2,p=1+6+inf,sigma=2")
