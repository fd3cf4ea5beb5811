// Checks dashboard files with the strict decoder and the validators that Grafana generates from its schemas.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

func main() {
	runtime := cog.NewRuntime()
	runtime.RegisterDataqueryVariant(prometheus.VariantConfig())
	runtime.RegisterPanelcfgVariant(stat.VariantConfig())
	runtime.RegisterPanelcfgVariant(statetimeline.VariantConfig())
	runtime.RegisterPanelcfgVariant(timeseries.VariantConfig())

	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var decoded dashboard.Dashboard
	report(decoded.UnmarshalJSONStrict(text))
	report(decoded.Validate())

	// The dashboard's decoder is strict about a panel's custom field options, but not about the standard ones.
	var raw struct {
		Panels []struct{ FieldConfig json.RawMessage }
	}
	report(json.Unmarshal(text, &raw))
	for _, panel := range raw.Panels {
		report(new(dashboard.FieldConfigSource).UnmarshalJSONStrict(panel.FieldConfig))
	}
	fmt.Println("valid")
}

// The decoder reports success as an empty list of errors, which is not nil.
func report(err error) {
	if err != nil && err.Error() != "" {
		log.Fatal(err)
	}
}
