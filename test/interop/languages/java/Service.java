import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import io.github.resilience4j.retry.Retry;
import io.github.resilience4j.retry.RetryConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.Executors;
import org.springframework.retry.support.RetryTemplate;

/** GET /CLIENT?url=URL calls the URL with that retry library. It holds no telemetry code. */
public class Service {
  static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  interface Client {
    void get(String url) throws Exception;
  }

  public static void main(String[] args) throws IOException {
    var resilience4j =
        Retry.of("stock", RetryConfig.custom().maxAttempts(4).waitDuration(Duration.ofMillis(20)).build());
    var spring = RetryTemplate.builder().maxAttempts(4).exponentialBackoff(20, 2, 200, true).build();

    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/resilience4j", serve(url -> resilience4j.executeCallable(() -> getOnce(url))));
    server.createContext("/spring-retry", serve(url -> spring.execute(context -> getOnce(url))));
    server.start();
    System.out.println("listening " + server.getAddress().getPort());
  }

  static int getOnce(String url) throws IOException, InterruptedException {
    var request = HttpRequest.newBuilder(URI.create(url)).build();
    int status = HTTP.send(request, HttpResponse.BodyHandlers.discarding()).statusCode();
    if (status >= 500) throw new IOException("It answered " + status);
    return status;
  }

  static HttpHandler serve(Client client) {
    return exchange -> {
      int status = 200;
      try {
        client.get(exchange.getRequestURI().getQuery().substring("url=".length()));
      } catch (Exception failure) {
        status = 502;
      }
      exchange.sendResponseHeaders(status, -1);
      exchange.close();
    };
  }
}
