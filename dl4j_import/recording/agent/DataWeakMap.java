package dl4jimport.agent;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.Map;

/** A map by identity that keeps no key alive. A normalizer's own hash code changes when it is fitted. */
final class DataWeakMap<V> {
    private final Map<Key, V> values = new HashMap<>();
    private final ReferenceQueue<Object> gone = new ReferenceQueue<>();

    private static final class Key extends WeakReference<Object> {
        private final int hash;

        Key(Object key, ReferenceQueue<Object> queue) {
            super(key, queue);
            hash = System.identityHashCode(key);
        }

        @Override
        public boolean equals(Object other) {
            return this == other || other instanceof Key && get() != null && get() == ((Key) other).get();
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }

    synchronized V get(Object key) {
        return values.get(new Key(key, null));
    }

    synchronized void put(Object key, V value) {
        for (Reference<?> old = gone.poll(); old != null; old = gone.poll()) {
            values.remove(old);
        }
        values.put(new Key(key, gone), value);
    }
}
