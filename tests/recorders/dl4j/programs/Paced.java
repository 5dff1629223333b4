package dl4jimport.agent;

/** Prints which calls are copied, if each copy seems to take a minute. */
public class Paced {
    public static void main(String[] arguments) {
        Pace pace = new Pace();
        int copies = 0;
        int last = 50_000;
        for (int state = 0; state <= last; state++) {
            if (pace.admits(CallKind.OUTPUT, state)) {
                pace.copied(60_000_000_000L);
                copies++;
            }
        }
        System.out.println(copies + " " + pace.passedOver(last));
        System.out.println(pace.admits(CallKind.OUTPUT, last) + " " + pace.passedOver(last));
    }
}
