"""The headers of failed messages, as each framework's source writes them."""

from datetime import UTC, datetime

AT = datetime(2026, 3, 5, 14, 7, 9, 123456, UTC)
DOTNET_FRAMES = (
    "   at Shop.Sales.PlaceOrderHandler.Handle(PlaceOrder message) in C:\\Handler.cs:line 31\r\n"
    "   at Shop.Pipeline.Invoke(Context context)"
)


def nservicebus(origin="sales", exception="System.TimeoutException", text="Order 17", at=AT):
    return {
        "NServiceBus.MessageId": "5f1c0e0a-7d55-4a52-9d0b-b1a400c2f1aa",
        "NServiceBus.EnclosedMessageTypes": "Shop.PlaceOrder, Shop, Version=1.0.0.0;Shop.ICommand",
        "NServiceBus.Retries.Timestamp": "2026-03-05 14:06:39:000001 Z",
        "NServiceBus.FailedQ": origin,
        "NServiceBus.ExceptionInfo.ExceptionType": exception,
        "NServiceBus.ExceptionInfo.HelpLink": None,
        "NServiceBus.ExceptionInfo.Message": text,
        "NServiceBus.ExceptionInfo.Source": "Shop.Sales",
        "NServiceBus.ExceptionInfo.StackTrace": f"{exception}: {text}\r\n{DOTNET_FRAMES}",
        "NServiceBus.ExceptionInfo.Data.Handler type": "Shop.Sales.PlaceOrderHandler",
        "NServiceBus.TimeOfFailure": at.strftime("%Y-%m-%d %H:%M:%S:%f Z"),
    }


def masstransit(origin="sales"):
    return {
        "MT-Fault-Address": "rabbitmq://broker/faults",
        "MT-Reason": "fault",
        "MT-Fault-ExceptionType": "System.TimeoutException",
        "MT-Fault-InputAddress": f"rabbitmq://broker/shop/{origin}?durable=false",
        "MT-Fault-Message": "Order 17",
        "MT-Fault-Timestamp": "2026-03-05T14:07:09.1234560Z",
        "MT-Fault-StackTrace": DOTNET_FRAMES,
        "MT-Fault-ConsumerType": "Shop.Sales.PlaceOrderConsumer",
        "MT-Fault-MessageType": "Shop.PlaceOrder",
        "MT-Fault-RetryCount": 5,
        "MT-Redelivery-Count": 2,
    }


def spring(exchange="", key="sales"):
    return {
        "__TypeId__": "shop.PlaceOrder",
        "x-exception-message": "Order 17",
        "x-exception-stacktrace": (
            "org.springframework.amqp.rabbit.support.ListenerExecutionFailedException: "
            "Listener method 'void shop.Sales.place(shop.PlaceOrder)' threw exception\n"
            "\tat java.base/java.lang.Thread.run(Thread.java:840)\n"
            "Caused by: shop.Stock$Missing: Order 17\n"
            "\tat shop.Sales.place(Sales.java:31)\n"
            "Caused by: java.io.IOException: Broken pipe\n"
            "\t... 12 more\n"
        ),
        "x-original-exchange": exchange,
        "x-original-routingKey": key,
    }


def rebus(origin="sales", version=8):
    thrown = f"System.TimeoutException: Order 17\r\n{DOTNET_FRAMES}"
    details = {
        6: f"System.AggregateException: 1 unhandled exceptions (Order 17)\r\n ---> {thrown}",
        8: f"1 unhandled exceptions: 3/5/2026 2:07:09 PM +00:00: {thrown}",
    }
    return {
        "rbs2-msg-type": "Shop.PlaceOrder, Shop",
        "rbs2-defer-count": "2",
        "rbs2-error-details": details[version],
        "rbs2-source-queue": origin,
    }


def celery():
    return {"lang": "py", "task": "shop.place", "argsrepr": "(17,)", "retries": 3}


def death(queue="sales", reason="rejected", count=1):
    return {
        "count": count,
        "exchange": "shop",
        "queue": queue,
        "reason": reason,
        "routing-keys": ["order.placed"],
        "time": AT.replace(microsecond=0),
    }
