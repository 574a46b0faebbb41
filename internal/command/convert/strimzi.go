package convert

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// manifestLine tells Kubernetes' resources, in YAML or JSON, from a connector's own config.
var manifestLine = regexp.MustCompile(`(?m)(^[ \t-]*|[{,]\s*)["']?apiVersion["']?\s*:`)

// resource is a Kubernetes resource, or a List of them.
type resource struct {
	Kind     string `yaml:"kind"`
	Metadata struct {
		Name   string `yaml:"name"`
		Labels struct {
			Cluster string `yaml:"strimzi.io/cluster"`
		} `yaml:"labels"`
	} `yaml:"metadata"`
	Spec  yaml.Node  `yaml:"spec"`
	Items []resource `yaml:"items"`
}

// parseManifest returns the resources of all the documents.
func parseManifest(data []byte) (all []resource, _ error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var r resource
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, yamlError(err)
		}
		all = append(append(all, r), r.Items...)
	}
}

// yamlError keeps only the place, since the library's message may quote a secret.
func yamlError(err error) error {
	place := "it"
	if bad, ok := errors.AsType[*yaml.LoadError](err); ok && bad.Mark.Line > 0 {
		place = fmt.Sprintf("line %d", bad.Mark.Line)
	}
	return errors.New(place + " is not valid YAML for a Kubernetes resource; look for a key that is there twice, and render a Helm template first")
}

// pickConnector takes the settings of the manifest's one JDBC sink, or of the one
// with that name. It returns the name of the KafkaConnect that runs it.
func (s *settings) pickConnector(name string) (cluster string, _ error) {
	var sinks []resource
	var names []string
	for _, r := range s.manifest {
		var spec struct {
			Class string `yaml:"class"`
		}
		if r.Kind != "KafkaConnector" || name != "" && r.Metadata.Name != name {
			continue
		}
		if err := r.Spec.Decode(&spec); err != nil {
			return "", yamlError(err)
		}
		if _, known := dialects[spec.Class]; known {
			sinks, names = append(sinks, r), append(names, fmt.Sprintf("%q", r.Metadata.Name))
		}
	}
	switch {
	case len(sinks) > 1:
		return "", fmt.Errorf("holds several JDBC sinks: choose one of %s with --connector", strings.Join(names, ", "))
	case len(sinks) == 0 && name != "":
		return "", fmt.Errorf("holds no KafkaConnector named %q whose spec.class is a JDBC sink's", name)
	case len(sinks) == 0:
		return "", errors.New("holds no KafkaConnector whose spec.class is a JDBC sink's")
	}
	spec, err := s.takeConfig(sinks[0])
	if err != nil {
		return "", err
	}
	// As in Strimzi, these replace what config says.
	sameAs := map[string]string{"class": "connector.class", "tasksMax": "tasks.max"}
	for key, node := range spec {
		if same := sameAs[key]; same != "" {
			s.values[same] = textOf(&node)
		} else if key != "config" {
			s.values["spec."+key] = textOf(&node)
		}
	}
	s.values["name"] = sinks[0].Metadata.Name
	return sinks[0].Metadata.Labels.Cluster, nil
}

// takeConfig takes a resource's spec.config, and returns its spec.
func (s *settings) takeConfig(r resource) (spec map[string]yaml.Node, _ error) {
	if err := r.Spec.Decode(&spec); err != nil {
		return nil, yamlError(err)
	}
	var config map[string]yaml.Node
	if node, ok := spec["config"]; ok && node.Decode(&config) != nil {
		return nil, fmt.Errorf("line %d: spec.config must be a map that has each key once", node.Line)
	}
	for key, node := range config {
		if node.ShortTag() != "!!null" {
			s.values[key] = textOf(&node)
		}
	}
	return spec, nil
}

// textOf is a value as Connect gets it: a number or a boolean as text, and a list with commas.
func textOf(node *yaml.Node) string {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	var items []string
	if node.Kind == yaml.SequenceNode && node.Decode(&items) == nil {
		return strings.Join(items, ",")
	}
	var truth bool // Kubernetes reads YAML 1.1, in which a bare yes is true
	if node.Kind == yaml.ScalarNode && node.Style == 0 && node.Decode(&truth) == nil {
		return fmt.Sprint(truth)
	}
	return node.Value
}

// pickWorker takes the properties that Strimzi would give the workers of a
// KafkaConnect. It reports whether the manifest has the one with that name.
func (s *settings) pickWorker(manifest []resource, name string) (found bool, _ error) {
	workers := slices.DeleteFunc(slices.Clone(manifest), func(r resource) bool {
		return r.Kind != "KafkaConnect" || name != "" && r.Metadata.Name != name
	})
	if len(workers) != 1 {
		return false, nil
	}
	var spec struct {
		Brokers string `yaml:"bootstrapServers"`
		TLS     *struct {
			Trusted []yaml.Node `yaml:"trustedCertificates"`
		} `yaml:"tls"`
		Login struct {
			Type     string `yaml:"type"`
			Username string `yaml:"username"`
		} `yaml:"authentication"`
	}
	if err := workers[0].Spec.Decode(&spec); err != nil {
		return false, yamlError(err)
	}
	const json = "org.apache.kafka.connect.json.JsonConverter"
	maps.Copy(s.values, map[string]string{"bootstrap.servers": spec.Brokers, "key.converter": json, "value.converter": json})
	protocol := "PLAINTEXT"
	if spec.TLS != nil {
		if protocol = "SSL"; spec.TLS.Trusted != nil {
			s.values["consumer.ssl.truststore.certificates"] = "in a Secret"
		}
	}
	switch login := spec.Login.Type; login {
	case "":
	case "tls":
		s.values["consumer.ssl.keystore.key"] = "in a Secret"
	default:
		protocol = "SASL_" + protocol
		s.values["consumer.sasl.mechanism"] = strings.Replace(strings.ToUpper(login), "OAUTH", "OAUTHBEARER", 1)
		if spec.Login.Username != "" {
			s.values["consumer.sasl.jaas.config"] = fmt.Sprintf("username=%q", spec.Login.Username)
		}
	}
	s.values["consumer.security.protocol"] = protocol
	_, err := s.takeConfig(workers[0])
	return true, err
}

// read reads the connector's settings and the worker's. A KafkaConnect beside a
// KafkaConnector serves as the worker, unless a file is given for that.
func (in Input) read() (connector, worker *settings, err error) {
	if connector, err = readSettings(in.File, ""); err != nil {
		return nil, nil, err
	}
	if worker, err = readSettings(in.Worker, "worker: "); err != nil {
		return nil, nil, err
	}
	cluster := ""
	if connector.manifest != nil {
		cluster, err = connector.pickConnector(in.Connector)
	} else if in.Connector != "" && in.Connector != connector.get("name") {
		err = fmt.Errorf("is not the config of %q, which --connector names", in.Connector)
	}
	if err == nil && in.Worker == "" {
		_, err = worker.pickWorker(connector.manifest, cluster)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", in.File, err)
	}
	if worker.manifest != nil {
		if found, err := worker.pickWorker(worker.manifest, cluster); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", in.Worker, err)
		} else if !found {
			return nil, nil, errors.New(in.Worker + ": must hold one KafkaConnect, with the name in the connector's label strimzi.io/cluster")
		}
	}
	return connector, worker, nil
}
