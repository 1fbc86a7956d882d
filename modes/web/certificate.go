package web

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// A Certificate is a pair of PEM files, which are read again for each handshake so that a renewal needs no restart.
type Certificate struct {
	certFile, keyFile string

	mu        sync.Mutex
	cert, key []byte
	current   *tls.Certificate
	// first is the certificate file as it was at the start, which other nodes may still be serving.
	first []byte
	// complaint is the last one logged.
	complaint string
}

// LoadCertificate fails unless the files hold a certificate that has not expired, and its key.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	if err := c.load(); err != nil {
		return nil, err
	}
	c.first = c.cert
	return c, nil
}

func (c *Certificate) load() error {
	cert, err := readPEM(c.certFile)
	if err != nil {
		return fmt.Errorf("read the certificate: %w", err)
	}
	key, err := readPEM(c.keyFile)
	if err != nil {
		return fmt.Errorf("read the certificate's key: %w", err)
	}
	if c.current != nil && bytes.Equal(cert, c.cert) && bytes.Equal(key, c.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return fmt.Errorf("load the certificate %s with the key %s: %w", c.certFile, c.keyFile, err)
	}
	if pair.Leaf != nil && time.Now().After(pair.Leaf.NotAfter) {
		return fmt.Errorf("the certificate %s expired at %s", c.certFile, pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	c.cert, c.key, c.current = cert, key, &pair
	return nil
}

func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\uFEFF")), err
}

// latest keeps to the last good pair while the files are half replaced or damaged.
func (c *Certificate) latest(log zerolog.Logger) *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(); err == nil {
		c.complaint = ""
	} else if err.Error() != c.complaint {
		c.complaint = err.Error()
		log.Warn().Err(err).Msg("keeping the certificate that was loaded before")
	}
	return c.current
}

func (c *Certificate) serverConfig(log zerolog.Logger) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.latest(log), nil },
	}
}

// ClientConfig trusts the system's roots and the certificate file, both as it is and as it was at the start.
func (c *Certificate) ClientConfig() *tls.Config {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.load() // the next handshake that is served logs it
	roots.AppendCertsFromPEM(c.first)
	roots.AppendCertsFromPEM(c.cert)
	return &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}
}
