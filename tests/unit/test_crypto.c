#include <openssl/hmac.h>

#include "base/crypto.h"
#include "support/test.h"

TEST(md5_in_lanes_equals_md5_in_turn) {
    struct rng rng = {1};
    char bytes[4096];
    rng_fill(&rng, bytes, sizeof bytes);
    for (size_t round = 0; round < 1500; round++) {
        struct slice inputs[20];
        uint8_t digests[20][MD5_LEN], expected[MD5_LEN];
        size_t count = rng_below(&rng, COUNT_OF(inputs) + 1);
        for (size_t i = 0; i < count; i++)
            inputs[i] = slice_at(bytes + rng_below(&rng, 999), round + rng_below(&rng, 130));
        md5_many(inputs, count, digests);
        for (size_t i = 0; i < count; i++) {
            md5(inputs[i], expected);
            assert_memory_equal(digests[i], expected, MD5_LEN);
        }
    }
}

TEST(hmac_equals_openssls_for_keys_of_any_length) {
    struct rng rng = {2};
    uint8_t key[200], text[100], ours[SHA256_LEN], theirs[SHA256_LEN];
    rng_fill(&rng, key, sizeof key);
    rng_fill(&rng, text, sizeof text);
    for (size_t len = 1; len <= sizeof key; len++) {
        hmac(slice_at(key, len), slice_at(text, len / 2), ours);
        HMAC(EVP_sha256(), key, (int)len, text, len / 2, theirs, NULL);
        assert_memory_equal(ours, theirs, SHA256_LEN);
    }
}

TEST(the_cipher_equals_openssls_usual_interface) {
    struct rng rng = {3};
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    for (int len = 0, written; len < 400; len++) {
        uint8_t key[KEY_LEN] = {len / 3}, nonce[CIPHER_NONCE_LEN], text[400], theirs[400 + CIPHER_TAG_LEN];
        char ours[sizeof theirs];
        rng_fill(&rng, nonce, sizeof nonce);
        rng_fill(&rng, text, sizeof text);
        struct slice bound_to = slice_at(text, len % 20);
        cipher_seal(key, nonce, bound_to, slice_at(text, len), ours);
        assert_true(EVP_EncryptInit(context, EVP_aes_256_gcm(), key, nonce) &&
                    EVP_EncryptUpdate(context, NULL, &written, text, (int)bound_to.len) &&
                    EVP_EncryptUpdate(context, theirs, &written, text, len) &&
                    EVP_EncryptFinal(context, theirs + len, &written) &&
                    EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, CIPHER_TAG_LEN, theirs + len));
        assert_memory_equal(ours, theirs, len + CIPHER_TAG_LEN);
        assert_true(cipher_open(key, nonce, bound_to, slice_at(ours, len + CIPHER_TAG_LEN), ours));
        assert_memory_equal(ours, text, len);
    }
    EVP_CIPHER_CTX_free(context);
}

TEST(a_box_opens_only_unchanged_and_with_its_key_and_binding) {
    uint8_t key[KEY_LEN] = {1}, other_key[KEY_LEN] = {2};
    char box[5 + BOX_OVERHEAD], plain[5];
    struct slice sealed = slice_at(box, sizeof box);
    box_seal(key, S("label"), S("hello"), box);
    assert_false(slice_contains(sealed, S("hello")));
    assert_false(box_open(other_key, S("label"), sealed, plain));
    assert_false(box_open(key, S("other"), sealed, plain));
    for (size_t i = 0; i < sizeof box; i++) {
        box[i] ^= 1;
        assert_false(box_open(key, S("label"), sealed, plain));
        box[i] ^= 1;
        assert_false(box_open(key, S("label"), slice_head(sealed, i), plain));
    }
    assert_true(box_open(key, S("label"), sealed, plain));
    assert_memory_equal(plain, "hello", 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(md5_in_lanes_equals_md5_in_turn),
        cmocka_unit_test(hmac_equals_openssls_for_keys_of_any_length),
        cmocka_unit_test(the_cipher_equals_openssls_usual_interface),
        cmocka_unit_test(a_box_opens_only_unchanged_and_with_its_key_and_binding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
