import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.jms.*;
import javax.jms.Queue;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;

/** An ordinary JMS client over OpenWire. It answers each line of JSON with another. */
@SuppressWarnings("unchecked")
public class Witness {
    static ActiveMQConnection connection;
    static Session session;
    static Map<String, MessageConsumer> subscribers = new HashMap<>();
    static Map<String, Connection> subscriberConnections = new HashMap<>();
    static final Object[] VALUES = {true, (byte) 1, (short) 2, 'é', 3, 4L, 0.1f, 0.1, new byte[] {5}};

    public static void main(String[] url) throws Exception {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(url[0]);
        factory.setTrustAllPackages(true);
        connection = (ActiveMQConnection) factory.createConnection("guest", "guest");
        connection.start();
        session = connection.createSession(true, Session.SESSION_TRANSACTED);
        ObjectMapper json = new ObjectMapper();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null;) {
            Map<String, Object> order = json.readValue(line, Map.class);
            String name = (String) order.get("queue");
            Destination to = name.startsWith("topic://") ? session.createTopic(name.substring(8)) : session.createQueue(name);
            Object answer = order.containsKey("kind") ? send(to, order)
                : order.containsKey("client") ? subscriber(factory, (Topic) to, order)
                : order.containsKey("poison") ? poison((Queue) to) : browse((Queue) to, order);
            System.out.write(json.writeValueAsBytes(answer));
            System.out.println();
        }
        for (Connection each : subscriberConnections.values()) each.close();
        connection.close();
    }

    static String send(Destination queue, Map<String, Object> order) throws JMSException {
        connection.setUseCompression((Boolean) order.get("compressed"));
        Message message = message((String) order.get("kind"), (String) order.get("body"));
        if ((Boolean) order.get("headers")) {
            message.setJMSCorrelationID("request 1");
            message.setJMSType("order");
            message.setJMSReplyTo(session.createTopic("replies"));
        }
        for (Map.Entry<String, List<String>> each : ((Map<String, List<String>>) order.get("properties")).entrySet())
            message.setObjectProperty(each.getKey(), value(each.getValue().get(0), each.getValue().get(1)));
        MessageProducer producer = session.createProducer(queue);
        if ((Boolean) order.get("headers")) {
            producer.setPriority(7);
            producer.setTimeToLive(3_600_123);
        }
        for (int left = (Integer) order.get("count"); left > 0; left--) producer.send(message);
        session.commit();
        producer.close();
        return message.getJMSMessageID();
    }

    /** Connects a durable subscriber unless it is connected, receives some, and may hang up. */
    static List<Object> subscriber(ConnectionFactory factory, Topic topic, Map<String, Object> order) throws JMSException {
        String client = (String) order.get("client");
        if (!subscribers.containsKey(client)) {
            Connection own = factory.createConnection("guest", "guest");
            own.setClientID(client);
            own.start();
            subscriberConnections.put(client, own);
            subscribers.put(client, own.createSession(false, Session.AUTO_ACKNOWLEDGE)
                .createDurableSubscriber(topic, (String) order.get("name"), (String) order.get("selector"), false));
        }
        List<Object> received = new ArrayList<>();
        for (int left = (Integer) order.get("count"); left > 0; left--) {
            Message message = subscribers.get(client).receive(30_000);
            received.add(Arrays.asList(body(message), message.getJMSRedelivered()));
        }
        if (!(Boolean) order.get("stay")) {
            subscribers.remove(client).close();
            subscriberConnections.remove(client).close();
        }
        return received;
    }

    /** Fails on the first message until the client gives it up. */
    static boolean poison(Queue queue) throws JMSException {
        connection.getRedeliveryPolicy().setMaximumRedeliveries(0);
        MessageConsumer consumer = session.createConsumer(queue);
        boolean came = consumer.receive(30_000) != null;
        session.rollback();
        consumer.close();
        session.commit();
        connection.getRedeliveryPolicy().setMaximumRedeliveries(6);
        return came;
    }

    static Message message(String kind, String body) throws JMSException {
        switch (kind) {
            case "text": return session.createTextMessage(body);
            case "object": return session.createObjectMessage(body);
            case "bytes":
                BytesMessage bytes = session.createBytesMessage();
                bytes.writeBytes(body.getBytes(StandardCharsets.UTF_8));
                return bytes;
            case "map":
                MapMessage map = session.createMapMessage();
                map.setString("body", body);
                for (Object each : VALUES) map.setObject(each.getClass().getSimpleName(), each);
                return map;
            case "stream":
                StreamMessage stream = session.createStreamMessage();
                stream.writeString(body);
                for (Object each : VALUES) stream.writeObject(each);
                return stream;
            default: return session.createMessage();
        }
    }

    static Object value(String type, String text) {
        switch (type) {
            case "Boolean": return Boolean.valueOf(text);
            case "Byte": return Byte.valueOf(text);
            case "Short": return Short.valueOf(text);
            case "Integer": return Integer.valueOf(text);
            case "Long": return Long.valueOf(text);
            case "Float": return Float.valueOf(text);
            case "Double": return Double.valueOf(text);
            case "ArrayList": return new ArrayList<>(List.of(text));
            case "HashMap": return new HashMap<>(Map.of(text, 1L));
            case "Character": return text.charAt(0);
            case "null": return null;
            default: return text;
        }
    }

    static List<Object> browse(Queue queue, Map<String, Object> order) throws JMSException {
        List<Object> seen = new ArrayList<>();
        QueueBrowser browser = session.createBrowser(queue, (String) order.get("selector"));
        for (Message message : Collections.list((Enumeration<Message>) browser.getEnumeration())) {
            Map<String, Object> properties = new HashMap<>();
            for (String name : Collections.list((Enumeration<String>) message.getPropertyNames())) {
                Object value = message.getObjectProperty(name);
                String type = value == null ? "null" : value.getClass().getSimpleName();
                properties.put(name, List.of(type, String.valueOf(value)));
            }
            Map<String, Object> facts = new HashMap<>(Map.of(
                "id", message.getJMSMessageID(),
                "kind", message.getClass().getSimpleName().replaceAll("ActiveMQ|Message", "").toLowerCase(),
                "redelivered", message.getJMSRedelivered(),
                "persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT,
                "properties", properties));
            facts.put("body", body(message));
            facts.put("values", values(message));
            facts.put("headers", Arrays.asList(
                message.getJMSTimestamp(), message.getJMSExpiration(), message.getJMSPriority(),
                message.getJMSCorrelationID(), message.getJMSType(), String.valueOf(message.getJMSReplyTo())));
            facts.put("group", message.getStringProperty("JMSXGroupID"));
            seen.add(facts);
        }
        browser.close();
        return seen;
    }

    /** The rest of a map or a stream, each value with its type. */
    static List<String> values(Message message) throws JMSException {
        List<Object> values = new ArrayList<>();
        if (message instanceof MapMessage)
            for (Object each : VALUES) values.add(((MapMessage) message).getObject(each.getClass().getSimpleName()));
        try {
            while (message instanceof StreamMessage) values.add(((StreamMessage) message).readObject());
        } catch (MessageEOFException end) {
            // A stream tells its end in no other way.
        }
        List<String> told = new ArrayList<>();
        for (Object each : values)
            if (each != null) told.add(each.getClass().getSimpleName() + Arrays.deepToString(new Object[] {each}));
        return told;
    }

    static Object body(Message message) {
        try {
            if (message instanceof TextMessage) return ((TextMessage) message).getText();
            if (message instanceof ObjectMessage) return ((ObjectMessage) message).getObject();
            if (message instanceof MapMessage) return ((MapMessage) message).getString("body");
            if (message instanceof StreamMessage) return ((StreamMessage) message).readString();
            if (!(message instanceof BytesMessage)) return null;
            byte[] bytes = new byte[(int) ((BytesMessage) message).getBodyLength()];
            ((BytesMessage) message).readBytes(bytes);
            return new String(bytes, StandardCharsets.UTF_8);
        } catch (JMSException error) {
            return error.toString();
        }
    }
}
