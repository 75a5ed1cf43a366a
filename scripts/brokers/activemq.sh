# Read by start-broker, in the broker's folder and with $port set. It fills `children`.
#
#   LOGIN=1          STOMP, OpenWire and Jolokia demand guest/guest
#   KEYSTORE=FILE    PKCS #12, password guest: adds OpenWire with TLS on +3, for frames of up to
#                    100 kB, and Jolokia with TLS on +4
#   BROWSE_CAP=N     a browse ends after N messages
#   MEMORY='8 mb'    for all messages together
#   SCHEDULER=true   sends can be delayed
#
# Queues named watched.* send advisories of their arrivals, and reported.* do so without bodies.
# Topics named stock.* limit what waits for a slow subscriber, as the stock policy does.

web_connector() { # its port, and arguments after the server
    echo "<bean class='org.eclipse.jetty.server.ServerConnector'>
      <constructor-arg ref='jetty'/>${2-}
      <property name='host' value='127.0.0.1'/><property name='port' value='$1'/>
    </bean>"
}

jolokia() {
    local guard='' secure=''
    echo '<restrict><cors><strict-checking/></cors></restrict>' >jolokia-access.xml
    if [[ ${LOGIN-} ]]; then
        echo 'guest: guest, admin' >realm.properties
        guard="<property name='securityHandler'>
    <bean class='org.eclipse.jetty.security.ConstraintSecurityHandler'>
      <property name='loginService'><bean class='org.eclipse.jetty.security.HashLoginService'>
        <property name='name' value='broker'/><property name='config' value='realm.properties'/>
      </bean></property>
      <property name='authenticator'>
        <bean class='org.eclipse.jetty.security.authentication.BasicAuthenticator'/>
      </property>
      <property name='constraintMappings'><list>
        <bean class='org.eclipse.jetty.security.ConstraintMapping'>
          <property name='pathSpec' value='/*'/>
          <property name='constraint'><bean class='org.eclipse.jetty.util.security.Constraint'>
            <property name='roles' value='admin'/><property name='authenticate' value='true'/>
          </bean></property>
        </bean>
      </list></property>
    </bean></property>"
    fi
    if [[ ${KEYSTORE-} ]]; then
        secure=$(web_connector $((port + 4)) "<constructor-arg>
      <bean class='org.eclipse.jetty.util.ssl.SslContextFactory\$Server'>
        <property name='keyStorePath' value='$KEYSTORE'/>
        <property name='keyStorePassword' value='guest'/>
      </bean></constructor-arg>")
    fi
    echo "<bean id='web' class='org.eclipse.jetty.servlet.ServletContextHandler'>$guard</bean>
  <bean factory-bean='web' factory-method='addServlet'>
    <constructor-arg type='java.lang.String' value='org.jolokia.http.AgentServlet'/>
    <constructor-arg value='/api/jolokia/*'/>
  </bean>
  <bean id='jetty' class='org.eclipse.jetty.server.Server' init-method='start' destroy-method='stop'>
    <property name='handler' ref='web'/>
    <property name='connectors'><list>$secure $(web_connector $((port + 2)))</list></property>
  </bean>"
}

run() {
    local jmx=false web='' jars=(xstream jettison)
    if [[ ${JOLOKIA:-1} == 1 ]]; then
        jmx=true web=$(jolokia)
        jars+=(jolokia-core json-simple servlet-api jetty9-{server,servlet,security,http,io,util,util-ajax})
    fi
    local login="<simpleAuthenticationPlugin><users>
      <authenticationUser username='guest' password='guest' groups='admin'/>
    </users></simpleAuthenticationPlugin>"
    local cap="<policyEntry queue='>' maxBrowsePageSize='${BROWSE_CAP-}'/>"
    local memory="<systemUsage><systemUsage>
      <memoryUsage><memoryUsage limit='${MEMORY-}'/></memoryUsage>
    </systemUsage></systemUsage>"
    local keys="<sslContext><sslContext keyStore='file:${KEYSTORE-}' keyStorePassword='guest'/></sslContext>"
    local tls="<transportConnector name='tls' uri='ssl://127.0.0.1:$((port + 3))?wireFormat.maxFrameSize=100000'/>"
    cat >activemq.xml <<XML
<beans xmlns="http://www.springframework.org/schema/beans"
  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
  http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="localhost" dataDirectory="data"
    useJmx="$jmx" schedulerSupport="${SCHEDULER:-false}">
    <destinationPolicy><policyMap><policyEntries>
      ${BROWSE_CAP:+$cap}
      <policyEntry queue="watched.>" advisoryForDelivery="true" includeBodyForAdvisory="true"/>
      <policyEntry queue="reported.>" advisoryForDelivery="true"/>
      <policyEntry topic="stock.>"><pendingMessageLimitStrategy>
        <constantPendingMessageLimitStrategy limit="10"/>
      </pendingMessageLimitStrategy></policyEntry>
    </policyEntries></policyMap></destinationPolicy>
    <managementContext><managementContext createConnector="false"/></managementContext>
    <persistenceAdapter><kahaDB directory="data/kahadb"/></persistenceAdapter>
    <plugins><statisticsBrokerPlugin/>${LOGIN:+$login}</plugins>
    ${KEYSTORE:+$keys}
    ${MEMORY:+$memory}
    <transportConnectors>
      <transportConnector name="openwire" uri="tcp://127.0.0.1:$port"/>
      <transportConnector name="stomp" uri="stomp://127.0.0.1:$((port + 1))"/>
      ${KEYSTORE:+$tls}
    </transportConnectors>
  </broker>
  $web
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
