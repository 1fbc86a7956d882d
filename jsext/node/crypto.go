package node

import (
	"context"
	"crypto"
	"crypto/hkdf"
	"crypto/hmac"
	_ "crypto/md5" // the hashes that hashNamed offers
	"crypto/pbkdf2"
	"crypto/rand"
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"crypto/subtle"
	"hash"

	"github.com/dop251/goja"
	"golang.org/x/crypto/scrypt"

	"primed/jsext/realm"
)

// hashNamed takes the names that crypto.ts lists.
func hashNamed(name string) func() hash.Hash {
	return map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224, "sha256": crypto.SHA256,
		"sha384": crypto.SHA384, "sha512": crypto.SHA512, "sha512-224": crypto.SHA512_224, "sha512-256": crypto.SHA512_256,
		"sha3-224": crypto.SHA3_224, "sha3-256": crypto.SHA3_256, "sha3-384": crypto.SHA3_384, "sha3-512": crypto.SHA3_512,
	}[name].New
}

func hashNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"hash":   func(name string) hash.Hash { return hashNamed(name)() },
		"hmac":   func(name string, key []byte) hash.Hash { return hmac.New(hashNamed(name), key) },
		"update": func(state hash.Hash, data []byte) { state.Write(data) },
		"digest": func(state hash.Hash) goja.ArrayBuffer { return r.VM.NewArrayBuffer(state.Sum(nil)) },
		"copy":   hash.Cloner.Clone,
		"equal":  func(a, b []byte) bool { return subtle.ConstantTimeCompare(a, b) == 1 },
	}
}

func webCryptoNatives(r *realm.Realm) realm.Natives {
	natives := realm.Completing(r)
	natives["fill"] = rand.Read
	return natives
}

// A derivation makes a key. It owns its inputs, so it can run off the loop.
type derivation struct {
	run func(context.Context) ([]byte, error)
}

func derivationNatives(r *realm.Realm) realm.Natives {
	result := func(key []byte, err error) goja.Value {
		if err != nil {
			panic(r.Error("RangeError", "derive key: %v", err))
		}
		return r.VM.ToValue(r.VM.NewArrayBuffer(key))
	}
	return realm.Natives{
		"pbkdf2": func(secret, salt []byte, rounds, length int, digest string) *derivation {
			return &derivation{func(ctx context.Context) ([]byte, error) {
				return stretch(ctx, hashNamed(digest), secret, salt, rounds, length)
			}}
		},
		"scrypt": func(secret, salt []byte, cost, blockSize, parallelism, length int) *derivation {
			return &derivation{func(context.Context) ([]byte, error) {
				return scrypt.Key(secret, salt, cost, blockSize, parallelism, length)
			}}
		},
		"hkdf": func(digest string, secret, salt, info []byte, length int) *derivation {
			return &derivation{func(context.Context) ([]byte, error) {
				return hkdf.Key(hashNamed(digest), secret, salt, string(info), length)
			}}
		},
		"now": func(d *derivation) goja.Value { return result(d.run(r.Loop.Context())) },
		"soon": func(d *derivation) goja.Value {
			return r.Promise(nil, func(ctx context.Context) func() goja.Value {
				key, err := d.run(ctx)
				return func() goja.Value { return result(key, err) }
			})
		},
	}
}

// stretch is PBKDF2 that ends with ctx, however many rounds were asked for.
func stretch(ctx context.Context, digest func() hash.Hash, secret, salt []byte, rounds, length int) (key []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err = ctx.Err(); err == nil {
				panic(cause)
			}
		}
	}()
	return pbkdf2.Key(func() hash.Hash { return stoppableHash{digest(), ctx.Err} }, string(secret), salt, rounds, length)
}

// A stoppableHash panics once it is stopped, which is the only way out of [pbkdf2.Key].
type stoppableHash struct {
	hash.Hash
	stopped func() error
}

func (h stoppableHash) Sum(prefix []byte) []byte {
	if err := h.stopped(); err != nil {
		panic(err)
	}
	return h.Hash.Sum(prefix)
}
