# Read by start-broker, in the broker's folder and with $port set. It fills `children`.

run() {
    local jmx=false jolokia='' jars=(xstream jettison)
    if [[ ${JOLOKIA:-1} == 1 ]]; then
        jmx=true
        jars+=(jolokia-core json-simple servlet-api jetty9-{server,servlet,security,http,io,util,util-ajax})
        echo '<restrict><cors><strict-checking/></cors></restrict>' >jolokia-access.xml
        jolokia="<bean class='org.eclipse.jetty.server.Server' init-method='start' destroy-method='stop'>
    <constructor-arg><bean class='java.net.InetSocketAddress'>
      <constructor-arg type='java.lang.String' value='127.0.0.1'/>
      <constructor-arg type='int' value='$((port + 2))'/>
    </bean></constructor-arg>
    <property name='handler' ref='web'/>
  </bean>
  <bean id='web' class='org.eclipse.jetty.servlet.ServletContextHandler'/>
  <bean factory-bean='web' factory-method='addServlet'>
    <constructor-arg type='java.lang.String' value='org.jolokia.http.AgentServlet'/>
    <constructor-arg value='/api/jolokia/*'/>
  </bean>"
    fi
    cat >activemq.xml <<XML
<beans xmlns="http://www.springframework.org/schema/beans"
  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
  http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="localhost" dataDirectory="data" useJmx="$jmx">
    <managementContext><managementContext createConnector="false"/></managementContext>
    <persistenceAdapter><kahaDB directory="data/kahadb"/></persistenceAdapter>
    <plugins><statisticsBrokerPlugin/></plugins>
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://127.0.0.1:$port"/>
      <transportConnector name="stomp" uri="stomp://127.0.0.1:$((port + 1))"/>
    </transportConnectors>
  </broker>
  $jolokia
</beans>
XML
    printf 'log4j.%s\n' rootLogger=INFO,out appender.out=org.apache.log4j.ConsoleAppender \
        appender.out.layout=org.apache.log4j.SimpleLayout >log4j.properties
    mkdir -p tmp
    java -Xmx512M -XX:-UsePerfData -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir="$PWD/tmp" \
        -Dactivemq.home=/usr/share/activemq -Dactivemq.base="$PWD" -Dactivemq.conf="$PWD" \
        -Dactivemq.data="$PWD/data" \
        -Dactivemq.classpath="$PWD$(printf ':/usr/share/java/%s.jar' "${jars[@]}")" \
        -jar /usr/share/activemq/bin/activemq.jar start xbean:file:activemq.xml &
    children=($!)
}
