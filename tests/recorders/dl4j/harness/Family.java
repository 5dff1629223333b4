import java.util.ArrayList;
import java.util.List;

/** A file of scenarios. Each class in the scenarios folder extends this and is found by its name. */
abstract class Family {
    final List<Scenario> scenarios = new ArrayList<>();

    abstract void define();

    Scenario stack(String name, Input input, String... lines) {
        return add(new Scenario(name, false, new Input[] {input}, lines));
    }

    Scenario graph(String name, Input input, String... lines) {
        return graph(name, inputs(input), lines);
    }

    Scenario graph(String name, Input[] inputs, String... lines) {
        return add(new Scenario(name, true, inputs, lines));
    }

    static Input[] inputs(Input... inputs) {
        return inputs;
    }

    private Scenario add(Scenario scenario) {
        scenarios.add(scenario);
        return scenario;
    }
}
