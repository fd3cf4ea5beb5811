// Either end of OpAMP as opamp-go implements it. It prints what it receives, one JSON object a line, and runs
// until its input ends.
//
//	peer client URL TOKEN   an agent of the service "gopher"; a ws:// URL is WebSocket, and http:// polls
//	peer server             offers each line of its input as the remote configuration
package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/open-telemetry/opamp-go/client"
	clienttypes "github.com/open-telemetry/opamp-go/client/types"
	"github.com/open-telemetry/opamp-go/protobufs"
	"github.com/open-telemetry/opamp-go/server"
	servertypes "github.com/open-telemetry/opamp-go/server/types"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func emit(value any) {
	must(json.NewEncoder(os.Stdout).Encode(value))
}

func emitMessage(message proto.Message) {
	text, err := protojson.Marshal(message)
	must(err)
	emit(json.RawMessage(text))
}

func runClient(url, token string) {
	var agent client.OpAMPClient = client.NewWebSocket(nil)
	if strings.HasPrefix(url, "http") {
		agent = client.NewHTTP(nil)
	}
	must(agent.SetAgentDescription(&protobufs.AgentDescription{
		IdentifyingAttributes: []*protobufs.KeyValue{
			{Key: "process.pid", Value: &protobufs.AnyValue{Value: &protobufs.AnyValue_IntValue{IntValue: -1}}},
			{Key: "service.name", Value: &protobufs.AnyValue{Value: &protobufs.AnyValue_StringValue{StringValue: "gopher"}}},
		},
	}))
	must(agent.SetHealth(&protobufs.ComponentHealth{Healthy: true, StartTimeUnixNano: uint64(time.Now().UnixNano())}))
	capabilities := protobufs.AgentCapabilities_AgentCapabilities_ReportsStatus |
		protobufs.AgentCapabilities_AgentCapabilities_AcceptsRemoteConfig |
		protobufs.AgentCapabilities_AgentCapabilities_ReportsRemoteConfig |
		protobufs.AgentCapabilities_AgentCapabilities_ReportsHealth |
		protobufs.AgentCapabilities_AgentCapabilities_ReportsHeartbeat
	must(agent.SetCapabilities(&capabilities))
	heartbeat := 200 * time.Millisecond
	must(agent.Start(context.Background(), clienttypes.StartSettings{
		OpAMPServerURL:    url,
		Header:            http.Header{"Authorization": {"Bearer " + token}},
		InstanceUid:       clienttypes.InstanceUid(uuid.Must(uuid.NewV7())),
		EnableCompression: true,
		HeartbeatInterval: &heartbeat,
		Callbacks: clienttypes.Callbacks{
			OnError: func(_ context.Context, problem *protobufs.ServerErrorResponse) { log.Fatal(problem) },
			OnMessage: func(_ context.Context, message *clienttypes.MessageData) {
				if offer := message.RemoteConfig; offer != nil {
					emit(json.RawMessage(offer.Config.ConfigMap["stormgauge"].Body))
					must(agent.SetRemoteConfigStatus(&protobufs.RemoteConfigStatus{
						LastRemoteConfigHash: offer.ConfigHash,
						Status:               protobufs.RemoteConfigStatuses_RemoteConfigStatuses_APPLIED,
					}))
				}
			},
		},
	}))
	io.Copy(io.Discard, os.Stdin)
	must(agent.Stop(context.Background()))
}

func runServer() {
	type peer struct {
		connection servertypes.Connection
		uid        []byte
	}
	first := make(chan peer, 1)
	onMessage := func(_ context.Context, connection servertypes.Connection, message *protobufs.AgentToServer) *protobufs.ServerToAgent {
		emitMessage(message)
		if message.SequenceNum == 0 {
			first <- peer{connection, message.InstanceUid}
		}
		return &protobufs.ServerToAgent{InstanceUid: message.InstanceUid}
	}
	listener := server.New(nil)
	must(listener.Start(server.StartSettings{
		ListenEndpoint: "127.0.0.1:0",
		Settings: server.Settings{Callbacks: servertypes.Callbacks{
			OnConnecting: func(*http.Request) servertypes.ConnectionResponse {
				return servertypes.ConnectionResponse{
					Accept:              true,
					ConnectionCallbacks: servertypes.ConnectionCallbacks{OnMessage: onMessage},
				}
			},
		}},
	}))
	emit(map[string]string{"url": "http://" + listener.Addr().String()})

	agent := <-first
	send := func(message *protobufs.ServerToAgent) {
		message.InstanceUid = agent.uid
		must(agent.connection.Send(context.Background(), message))
	}
	// The agent is to ignore both of these.
	send(&protobufs.ServerToAgent{Command: &protobufs.ServerToAgentCommand{Type: protobufs.CommandType_CommandType_Restart}})
	send(&protobufs.ServerToAgent{ConnectionSettings: &protobufs.ConnectionSettingsOffers{
		Opamp: &protobufs.OpAMPConnectionSettings{DestinationEndpoint: "ws://" + listener.Addr().String() + "/elsewhere"},
	}})
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		hash := sha256.Sum256(lines.Bytes())
		files := map[string]*protobufs.AgentConfigObject{"stormgauge": {Body: lines.Bytes()}}
		send(&protobufs.ServerToAgent{RemoteConfig: &protobufs.AgentRemoteConfig{
			Config:     &protobufs.AgentConfigMap{ConfigMap: files},
			ConfigHash: hash[:],
		}})
	}
}

func main() {
	if os.Args[1] == "server" {
		runServer()
	} else {
		runClient(os.Args[2], os.Args[3])
	}
}
