// Writes the java-*.ser files beside it: java Streams.java
import java.io.*;
import java.lang.reflect.*;
import java.math.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;

public class Streams {
    enum State { OPEN, SHUT { } }
    record Point(int x, int y) implements Serializable { }
    static class Base implements Serializable { long id = 7; }
    static class Order extends Base {
        byte b = -1; char c = 'é'; short s = 300; float f = 0.1f; double d = 2.5; boolean ok = true;
        String text = "a\0b 😀 한글"; List<String> none; State state = State.SHUT;
        byte[] raw = {1, -2}; int[][] grid = {{1, 2}, {3}}; Object[] ring = new Object[2];
        Class<?> type = String[].class; Point at = new Point(3, 4); Point again = at;
        { ring[0] = ring; ring[1] = this; }
    }
    static class Custom implements Serializable {
        int kept = 1;
        private void writeObject(ObjectOutputStream out) throws IOException {
            out.defaultWriteObject(); out.writeInt(258); out.writeUTF("by hand"); out.writeObject("more");
        }
    }
    static class Fieldless implements Serializable {
        int count = 5; String name = "skipped";
        private void writeObject(ObjectOutputStream out) throws IOException { out.writeLong(9); }
    }
    public static class External implements Externalizable {
        public void writeExternal(ObjectOutput out) throws IOException { out.writeUTF("outside"); out.writeObject(5); }
        public void readExternal(ObjectInput in) { }
    }
    static class Tagged extends ArrayList<String> { String tag = "mine"; }
    static class Handler implements InvocationHandler, Serializable {
        String target = "stock";
        public Object invoke(Object proxy, Method method, Object[] arguments) { return null; }
    }
    static class Link implements Serializable { Link next; }

    static void write(String name, Object... objects) throws IOException {
        try (var out = new ObjectOutputStream(new FileOutputStream("java-" + name + ".ser"))) {
            for (Object each : objects) { out.writeObject(each); out.reset(); }
        } catch (NotSerializableException expected) { }
    }

    public static void main(String[] arguments) throws IOException {
        write("object", new Order());
        var stamp = new java.sql.Timestamp(1700000000000L);
        stamp.setNanos(123456789);
        var noon = LocalDateTime.of(2024, 2, 29, 12, 0);
        write("values", (Object) new Object[] {
            5, 1.1f, 'x', true, new BigDecimal("-1.10"), new BigInteger("-123456789012345678901234567890"),
            new UUID(0x123456789abcdef0L, -2), new Date(1700000000123L), stamp,
            Instant.ofEpochSecond(-1, 5), Duration.ofMillis(-1500), noon.toLocalDate(), LocalTime.of(1, 2, 3, 4000),
            noon, noon.atZone(ZoneId.of("Europe/Paris")), noon.atZone(ZoneOffset.UTC),
            noon.atOffset(ZoneOffset.of("-03:30")), OffsetTime.of(9, 30, 0, 0, ZoneOffset.of("+01:02:03")),
            Year.of(2024), YearMonth.of(2024, 2), MonthDay.of(2, 29), Period.of(1, 2, 3)});
        var map = Map.of("k", "v");
        var list = List.of("a", "b");
        var properties = new Properties();
        properties.putAll(map);
        write("maps", (Object) new Object[] {
            new HashMap<>(map), new LinkedHashMap<>(map), new TreeMap<>(map), new Hashtable<>(map), properties,
            new ConcurrentHashMap<>(map), new ConcurrentSkipListMap<>(map), new IdentityHashMap<>(map), map});
        var vector = new Vector<String>(10);
        vector.addAll(list);
        write("lists", (Object) new Object[] {
            new ArrayList<>(list), new LinkedList<>(list), new HashSet<>(list), new LinkedHashSet<>(list),
            new TreeSet<>(list), new ArrayDeque<>(list), new PriorityQueue<>(list), vector, Arrays.asList("a", "b"),
            new CopyOnWriteArrayList<>(list), new ConcurrentLinkedQueue<>(list), list});
        var tagged = new Tagged();
        tagged.add("a");
        write("custom", new Custom(), new Fieldless(), new External(), tagged, new HashMap<>(Map.of(new Point(1, 2), "p")),
            Proxy.newProxyInstance(Streams.class.getClassLoader(), new Class<?>[] {Runnable.class}, new Handler()));
        Link chain = null;
        for (int i = 0; i < 200; i++) { var link = new Link(); link.next = chain; chain = link; }
        write("deep", chain);
        write("failed", new ArrayList<>(List.of("first", new Object())));
    }
}
